/* Runs as chunks, with counted streams. It copies from its own output, and skips a chunk of zeros. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { distance = 4 };

size_t encode(const uint32_t* values, size_t count, uint8_t* copies, uint32_t* literals) {
  size_t tokens = 0;
  while (count > 0 && values[count - 1] == 0) count--;
  for (size_t i = 0; i < count; tokens++) {
    literals[tokens] = values[i++];
    copies[tokens] = 0;
    for (; i >= distance && i < count && copies[tokens] < distance && values[i] == values[i - distance]; i++)
      copies[tokens]++;
  }
  return tokens;
}

void decode(uint32_t* values, size_t count, const uint8_t* copies, const uint32_t* literals, size_t tokens) {
  const uint32_t* end = values + count;
  for (size_t k = 0; k < tokens; k++) {
    *values++ = literals[k];
    if (copies[k] > 0) memmove(values, values - distance, 4 * (size_t)copies[k]);
    values += copies[k];
  }
  memset(values, 0, 4 * (size_t)(end - values));
}
