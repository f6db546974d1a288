/* Runs as steps, with no scan: two values an iteration from the back, a head and a tail. */
#include <stddef.h>
#include <stdint.h>

void encode(const uint32_t* values, size_t count, uint32_t* codes) {
  codes[0] = ~values[0];
  for (size_t i = 1; i < count; i++)
    codes[i] = (count - i) % 2 == 0 || i == 1 ? values[i] : values[i] - values[i - 1];
}

void decode(uint32_t* values, size_t count, const uint32_t* codes) {
  values[0] = ~codes[0];
  for (size_t pair = 0; pair < (count - 1) / 2; pair++) {
    const size_t i = count - 2 - 2 * pair;
    values[i] = codes[i];
    values[i + 1] = codes[i] + codes[i + 1];
  }
  if (count % 2 == 0) values[1] = codes[1];
}
