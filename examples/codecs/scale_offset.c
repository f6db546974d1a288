/* A parallel codec: each value is a whole number of steps above the least. */
#include <stddef.h>
#include <stdint.h>

static uint64_t common_factor(uint64_t a, uint64_t b) {
  while (b != 0) {
    const uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

/* More steps than fit 32 bits do not come back. ZipFlow finds that out, and stores such values otherwise. */
void encode(const int64_t* values, size_t count, uint32_t* steps, uint64_t* scale, int64_t* offset) {
  *offset = values[0];
  for (size_t i = 1; i < count; i++) *offset = values[i] < *offset ? values[i] : *offset;
  *scale = 0;
  for (size_t i = 0; i < count && *scale != 1; i++)
    *scale = common_factor((uint64_t)values[i] - *offset, *scale);
  for (size_t i = 0; i < count; i++) steps[i] = *scale == 0 ? 0 : ((uint64_t)values[i] - *offset) / *scale;
}

void decode(int64_t* values, size_t count, const uint32_t* steps, uint64_t scale, int64_t offset) {
  for (size_t i = 0; i < count; i++) values[i] = offset + steps[i] * scale;
}
