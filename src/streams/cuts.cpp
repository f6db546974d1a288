#include "streams/cuts.hpp"

#include <array>

namespace zipflow::detail::streams {
namespace {

// A scattered number for each byte. To change them is to change every rsyncable stream.
constexpr auto byte_hashes = [] {
  std::array<u64, 256> hashes{};
  u64 state = 0;
  for (u64& hash : hashes) {
    state = (state + 1) * golden_ratio;
    state ^= state >> 29;
    hash = state * golden_ratio;
  }
  return hashes;
}();

// Each step shifts the hash by a bit, so it forgets a byte after this many.
constexpr u64 hashed_bytes = 64;

}  // namespace

u64 content_cut(std::span<const u8> bytes, u64 chunk_bytes) {
  const u64 least = chunk_bytes / 4;
  if (bytes.size() <= least) return bytes.size();
  // One place in `least` is a cut, so one block in twenty finds none.
  const u64 rare = ~u64{0} / least;
  u64 hash = 0;
  for (const u8 byte : bytes.subspan(least - hashed_bytes, hashed_bytes)) hash = 2 * hash + byte_hashes[byte];
  u64 size = least;
  while (size < bytes.size() && hash > rare) hash = 2 * hash + byte_hashes[bytes[size++]];
  return size;
}

}  // namespace zipflow::detail::streams
