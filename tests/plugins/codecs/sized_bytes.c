/* Runs as steps. Its input position is a scan, and it writes parts of values. */
#include <stddef.h>
#include <stdint.h>

size_t encode(const uint32_t* values, size_t count, uint8_t* bytes) {
  size_t size = count;
  for (size_t i = 0; i < count; i++) {
    bytes[i] = 0;
    for (uint32_t rest = values[i]; rest != 0; rest >>= 8, bytes[i]++) bytes[size++] = (uint8_t)rest;
  }
  return size;
}

void decode(uint32_t* values, size_t count, const uint8_t* bytes, size_t size) {
  const uint8_t* next = bytes + count;
  uint16_t* halves = (uint16_t*)values;
  (void)size;
  for (size_t i = 0; i < count; i++) {
    uint32_t value = 0;
    for (int k = 0; k < bytes[i]; k++) value |= (uint32_t)*next++ << 8 * k;
    halves[2 * i] = (uint16_t)value;
    halves[2 * i + 1] = (uint16_t)(value >> 16);
  }
}
