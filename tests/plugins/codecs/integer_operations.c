/* Runs as elements. The encoder computes natively what the decoder must compute as printed. */
#include <stddef.h>
#include <stdint.h>

static const uint16_t primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
static const struct {
  uint8_t shift;
  uint32_t mask;
} fields[] = {{3, 0xff00ff}, {17, 0x7}, {31, 0xffffffff}};

static uint64_t checked(uint64_t a, uint32_t b, int8_t c, int16_t d) {
  int16_t product;
  uint32_t difference;
  const int flags = __builtin_mul_overflow((int16_t)c, d, &product) +
                    2 * __builtin_sub_overflow((uint32_t)a, b, &difference);
  return flags + 4 * (a > UINT64_MAX / b) + 8 * (uint64_t)product + 16 * difference;
}

static uint64_t wide(uint64_t a, uint64_t seed, int16_t d) {
  const unsigned __int128 one = (unsigned __int128)a * seed;
  const unsigned __int128 other = (unsigned __int128)a << 62;
  const __int128 product = (__int128)(int64_t)a * d;
  return (uint64_t)((one < other ? one : other) >> 40) + (uint64_t)((product < 0 ? -product : product) >> 9);
}

static uint64_t scramble(uint64_t seed, size_t i) {
  const uint64_t a = (seed + i) * 0x9e3779b97f4a7c15 >> i % 61;
  const uint32_t b = (uint32_t)(a >> 7) | 1;
  const int8_t c = (int8_t)a;
  const int16_t d = (int16_t)(a >> 11);
  const int sum = c + (int8_t)b;
  uint64_t mixed = a / b + a % b + (uint64_t)((int64_t)(a >> 1) / (d | 1)) + (uint64_t)(d % (c | 1));
  mixed =
      mixed * 3 + (uint64_t)((int64_t)a >> i % 64) + (uint64_t)(c >> 3) + (b << i % 32 | b >> (32 - i) % 32);
  mixed = mixed * 3 + (a >> i % 64 | a << (64 - i) % 64) + __builtin_bswap64(a) + __builtin_bswap16(d);
  mixed = mixed * 3 + __builtin_popcountll(a) + __builtin_clz(b) + __builtin_ctzll(a | 1ULL << 63);
  mixed = mixed * 3 + __builtin_bitreverse32(b) + __builtin_bitreverse8(c) + (uint64_t)(d < 0 ? -d : d);
  mixed = mixed * 3 + (uint64_t)(c < d ? c : d) + (a > b ? a : b) + (b > 0x7fffffff ? b - 0x7fffffff : 0);
  mixed = mixed * 3 + (uint8_t)(sum > 127 ? 127 : sum < -128 ? -128 : sum) + (b + b < b ? 0xffffffff : b + b);
  mixed =
      mixed * 3 + (uint64_t)((unsigned __int128)a * seed >> 64) + (uint64_t)((__int128)d * (int64_t)a >> 70);
  mixed = mixed * 3 + primes[a % 8] + (b >> fields[i % 3].shift & fields[i % 3].mask) + "text"[i % 5];
  mixed = mixed * 3 + checked(a, b, c, d) + wide(a, seed, d);
  if (__builtin_expect(c == 0, 0) && !__builtin_constant_p(seed)) return a;
  switch (a % 7) {
    case 0:
      return mixed * mixed;
    case 2:
    case 5:
      return ~mixed;
    default:
      return mixed + ((int32_t)b >= d) + (a <= seed);
  }
}

void encode(const uint64_t* values, size_t count, uint64_t* codes, uint64_t* seed) {
  *seed = values[count / 2] * 0xc2b2ae3d27d4eb4f + count;
  for (size_t i = 0; i < count; i++) codes[i] = values[i] ^ scramble(*seed, i);
}

void decode(uint64_t* values, size_t count, const uint64_t* codes, uint64_t seed) {
  for (size_t i = 0; i < count; i++) values[i] = codes[i] ^ scramble(seed, i);
}
