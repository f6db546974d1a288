/* A grouped codec, with a scan: the bits in which each value differs from the one before it. */
#include <stddef.h>
#include <stdint.h>

void encode(const uint64_t* values, size_t count, uint64_t* changes, uint64_t* first) {
  *first = values[0];
  changes[0] = 0;
  for (size_t i = 1; i < count; i++) changes[i] = values[i] ^ values[i - 1];
}

void decode(uint64_t* values, size_t count, const uint64_t* changes, uint64_t first) {
  uint64_t value = first;
  for (size_t i = 0; i < count; i++) {
    value ^= changes[i];
    values[i] = value;
  }
}
