/* Runs as chunks, with a code for each value, a setting and a local table. */
#include <stddef.h>
#include <stdint.h>

static unsigned slot_of(uint64_t value, int bits) {
  return (unsigned)(value * 0x9e3779b97f4a7c15 >> (64 - bits));
}

void encode(const uint64_t* values, size_t count, uint64_t* surprises, int8_t* bits) {
  uint64_t guesses[16] = {0};
  *bits = (int8_t)(1 + values[0] % 4);
  for (size_t i = 0, slot = 0; i < count; slot = slot_of(values[i++], *bits)) {
    surprises[i] = values[i] ^ guesses[slot];
    guesses[slot] = values[i];
  }
}

void decode(uint64_t* values, size_t count, const uint64_t* surprises, int8_t bits) {
  uint64_t guesses[16] = {0};
  for (size_t i = 0, slot = 0; i < count; slot = slot_of(values[i++], bits))
    guesses[slot] = values[i] = surprises[i] ^ guesses[slot];
}
