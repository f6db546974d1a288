#include "codecs/checksums/crc32c.hpp"

#include <array>

#include "base/array.hpp"

#if defined(__x86_64__)
#include <nmmintrin.h>
#elif defined(__ARM_FEATURE_CRC32)
#include <arm_acle.h>
#endif

namespace zipflow::detail {
namespace {

// Table k has the state that each byte leaves once k zeros have followed it.
constexpr auto crc32c_tables = [] {
  constexpr u32 polynomial = 0x82f63b78;
  std::array<std::array<u32, 256>, sizeof(u64)> tables{};
  for (u32 byte = 0; byte < 256; ++byte) {
    u32 state = byte;
    for (auto& table : tables) {
      for (u32 bit = 0; bit < 8; ++bit) state = state >> 1 ^ (state & 1) * polynomial;
      table[byte] = state;
    }
  }
  return tables;
}();

// Takes the bytes after the last whole word.
u32 finish_crc32c(u32 state, std::span<const u8> bytes) {
  for (const u8 byte : bytes.last(bytes.size() % sizeof(u64)))
    state = state >> 8 ^ crc32c_tables[0][(state ^ byte) & 0xff];
  return ~state;
}

#if defined(__x86_64__)
[[gnu::target("sse4.2")]] u32 crc32c_by_instruction(std::span<const u8> bytes) {
  u64 state = ~0U;
  for (std::size_t word = 0; word < bytes.size() / sizeof(u64); ++word)
    state = _mm_crc32_u64(state, load_at<u64>(bytes.data(), word));
  return finish_crc32c(state, bytes);
}
#endif

}  // namespace

u32 crc32c_by_tables(std::span<const u8> bytes) {
  u32 state = ~0U;
  for (std::size_t word = 0; word < bytes.size() / sizeof(u64); ++word) {
    const u64 mixed = load_at<u64>(bytes.data(), word) ^ state;
    state = 0;
    for (u32 k = 0; k < sizeof(u64); ++k) state ^= crc32c_tables[sizeof(u64) - 1 - k][mixed >> 8 * k & 0xff];
  }
  return finish_crc32c(state, bytes);
}

u32 crc32c(std::span<const u8> bytes) {
#if defined(__x86_64__)
  return __builtin_cpu_supports("sse4.2") ? crc32c_by_instruction(bytes) : crc32c_by_tables(bytes);
#elif defined(__ARM_FEATURE_CRC32)
  u32 state = ~0U;
  for (std::size_t word = 0; word < bytes.size() / sizeof(u64); ++word)
    state = __crc32cd(state, load_at<u64>(bytes.data(), word));
  return finish_crc32c(state, bytes);
#else
  return crc32c_by_tables(bytes);
#endif
}

}  // namespace zipflow::detail
