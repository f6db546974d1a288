/* A grouped codec, with an output position that the input advances: runs of one value. */
#include <stddef.h>
#include <stdint.h>

size_t encode(const int64_t* values, size_t count, int64_t* repeated, uint16_t* lengths) {
  size_t runs = 0;
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || values[i] != values[i - 1]) {
      repeated[runs] = values[i];
      lengths[runs++] = 0;
    }
    lengths[runs - 1]++;
  }
  return runs;
}

void decode(int64_t* values, size_t count, const int64_t* repeated, const uint16_t* lengths, size_t runs) {
  (void)count;
  for (size_t run = 0; run < runs; run++) {
    for (int j = 0; j < lengths[run]; j++) *values++ = repeated[run];
  }
}
