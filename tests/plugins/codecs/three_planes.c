/* Runs as elements. It has three streams, and reads one or another of them. */
#include <stddef.h>
#include <stdint.h>

void encode(const uint32_t* values, size_t count, int16_t* even, uint16_t* odd, int16_t* high) {
  for (size_t i = 0; i < count; i++) {
    if (i % 2 == 0) {
      even[i] = (int16_t)values[i];
    } else {
      odd[i] = (uint16_t)values[i];
    }
    high[i] = (int16_t)(values[i] >> 16);
  }
}

void decode(uint32_t* values, size_t count, const int16_t* even, const uint16_t* odd, const int16_t* high) {
  size_t i = 0;
  do {
    const uint16_t* low = i % 2 == 0 ? (const uint16_t*)even : odd;
    if (high[i] == 0) {
      values[i] = low[i];
    } else {
      values[i] = low[i] | (uint32_t)high[i] << 16;
    }
  } while (++i < count);
}
