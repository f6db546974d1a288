/* Runs as elements. Each step must round as it does on the CPU, denormals too. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

static uint32_t classify(uint32_t bits) {
  float real;
  memcpy(&real, &bits, 4);
  const double square = (double)real * real;
  return __builtin_isnan(real) + 2 * __builtin_isnormal(real) + 4 * __builtin_isfinite(square) +
         8 * (real == 0 || real == -__builtin_inff());
}

static uint32_t predict(float slope, double offset, int i) {
  const float tiny = slope * 1e-41F * (float)i;
  const double line = slope * (float)(i - 1000) + offset / (i + 3);
  const float folded = __builtin_copysignf(__builtin_fabsf((float)line) - 0.3F, -slope) / 7;
  uint32_t bits[2];
  memcpy(bits, &tiny, 4);
  memcpy(bits + 1, &folded, 4);
  return classify((uint32_t)i << 22) + bits[0] + bits[1] + (uint32_t)(int32_t)line +
         (uint32_t)(line * line / 1e4) + (line <= tiny) + (uint32_t)((float)(uint64_t)(offset * offset) / 3);
}

void encode(const uint32_t* values, int count, uint32_t* codes, float* slope, double* offset) {
  *slope = (float)(values[0] % 2001) / 7 - 140;
  *offset = values[count - 1] % 50000 / 3.0;
  for (int i = 0; i < count; i++) codes[i] = values[i] - predict(*slope, *offset, i);
}

void decode(uint32_t* values, int count, const uint32_t* codes, float slope, double offset) {
  for (int i = 0; i < count; i++) values[i] = codes[i] + predict(slope, offset, i);
}
