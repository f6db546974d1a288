/* A serial codec: seven bits to a byte, whose eighth says that more follow. */
#include <stddef.h>
#include <stdint.h>

size_t encode(const uint64_t* values, size_t count, uint8_t* bytes) {
  size_t size = 0;
  for (size_t i = 0; i < count; i++) {
    uint64_t value = values[i];
    for (; value >= 0x80; value >>= 7) bytes[size++] = value | 0x80;
    bytes[size++] = value;
  }
  return size;
}

void decode(uint64_t* values, size_t count, const uint8_t* bytes, size_t size) {
  (void)size;
  for (size_t i = 0; i < count; i++) {
    uint64_t value = 0;
    int shift = 0;
    do {
      value |= (uint64_t)(*bytes & 0x7f) << shift;
      shift += 7;
    } while (*bytes++ & 0x80);
    values[i] = value;
  }
}
