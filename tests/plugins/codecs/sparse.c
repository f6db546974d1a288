/* Runs as steps. It skips zeros, and has no codes at all for a chunk of them. */
#include <stddef.h>
#include <stdint.h>

size_t encode(const uint64_t* values, size_t count, uint16_t* gaps, uint64_t* others) {
  size_t found = 0;
  for (size_t i = 0, next = 0; i < count; i++) {
    if (values[i] == 0) continue;
    gaps[found] = (uint16_t)(i - next);
    others[found++] = values[i];
    next = i + 1;
  }
  return found;
}

void decode(uint64_t* values, size_t count, const uint16_t* gaps, const uint64_t* others, size_t found) {
  (void)count;
  for (size_t k = 0; k < found; k++) {
    values += gaps[k];
    *values++ = others[k];
  }
}
