// What device source takes from `simt`, for the CPU. zipflow-cc writes this text first into each plug-in.

#define ZF_INLINE inline __attribute__((always_inline))
#define ZF_UNROLL

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

template <class T>
constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

inline u32 count_ones(u32 bits) { return __builtin_popcount(bits); }
inline u32 bit_width(u64 bits) { return bits == 0 ? 0 : 64 - __builtin_clzll(bits); }
inline u32 reverse_bits(u32 bits) { return __builtin_bitreverse32(bits); }
