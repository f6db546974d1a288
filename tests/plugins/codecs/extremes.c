/* Runs as steps. It carries a signed maximum, an unsigned minimum, and sums that are narrower than their
 * types. */
#include <stddef.h>
#include <stdint.h>

#define FOR_EACH_KEY(work)                                   \
  int16_t most = -30000;                                     \
  uint64_t least = ~0ULL;                                    \
  uint32_t turns = 0xabcdef;                                 \
  int32_t drift = 1 << 20;                                   \
  for (size_t i = 0; i < count; i++) {                       \
    const int16_t hint = hints[i];                           \
    most = hint > most ? hint : most;                        \
    least = (uint64_t)hint < least ? (uint64_t)hint : least; \
    const uint64_t key = least * 3 + most + turns + drift;   \
    turns = (turns + (hint & 7)) & 0x1ff;                    \
    drift = (int8_t)(drift + hint);                          \
    work;                                                    \
  }

void encode(const uint64_t* values, size_t count, uint64_t* codes, int16_t* hints) {
  for (size_t i = 0; i < count; i++)
    hints[i] = (int16_t)((values[i] + i * 2654435761U) % (i + 900) * 30 - 29000);
  FOR_EACH_KEY(codes[i] = values[i] - key)
}

void decode(uint64_t* values, size_t count, const uint64_t* codes, const int16_t* hints) {
  FOR_EACH_KEY(values[i] = codes[i] + key)
}
