/* Runs as steps. One scan sums another, and the last turn of its loop writes. */
#include <stddef.h>
#include <stdint.h>

void encode(const uint32_t* values, unsigned count, uint32_t* bends) {
  uint32_t value = 0;
  uint32_t slope = 7;
  for (unsigned i = 0; i < count; i++) {
    bends[i] = values[i] - value - slope;
    slope += bends[i];
    value = values[i];
  }
}

void decode(uint32_t* values, unsigned count, const uint32_t* bends) {
  uint32_t value = 0;
  uint32_t slope = 7;
  do {
    slope += *bends++;
    value += slope;
    *values++ = value;
  } while (--count);
}
