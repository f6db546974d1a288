/* Runs as steps. Its sum is carried in the output. */
#include <stddef.h>
#include <stdint.h>

void encode(const uint64_t* values, size_t count, int64_t* deltas) {
  for (size_t i = 0; i < count; i++) deltas[i] = (int64_t)(values[i] - (i == 0 ? 0 : values[i - 1]));
}

void decode(uint64_t* values, size_t count, const int64_t* deltas) {
  if (count == 0) return;
  values[0] = deltas[0];
  for (size_t i = 1; i < count; i++) values[i] = values[i - 1] + deltas[i];
}
