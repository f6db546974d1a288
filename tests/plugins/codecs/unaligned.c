/* Runs as elements. It has more codes than values, and reads words from odd places among them. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

size_t encode(const double* values, size_t count, unsigned char* bytes) {
  for (size_t i = 0; i < count; i++) {
    bytes[9 * i] = (unsigned char)i;
    memcpy(bytes + 9 * i + 1, values + i, 8);
  }
  return 9 * count;
}

void decode(double* values, size_t count, const unsigned char* bytes, size_t size) {
  (void)size;
  for (const double* end = values + count; values != end; bytes += 9) memcpy(values++, bytes + 1, 8);
}
