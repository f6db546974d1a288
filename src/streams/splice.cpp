#include "streams/splice.hpp"

#include "base/array.hpp"
#include "base/error.hpp"
#include "streams/zlib_inflater.hpp"

namespace zipflow::detail::streams {
namespace {

struct BitRange {
  u64 start = 0;
  u64 end = 0;
};

// Only decoding finds it.
BitRange last_block_of(std::span<const u8> stream) {
  ZlibInflater inflater(-MAX_WBITS);
  Bytes unwanted(256 * kibibyte);
  BitRange block;
  for (std::span rest = stream;;) {
    require_intact(inflater.step(rest, unwanted) == Z_OK, "an encoder wrote a block that does not decode");
    if (!inflater.is(ZlibInflater::between_blocks)) continue;
    block = {block.end,
             8 * (stream.size() - rest.size()) - (inflater.get()->data_type & ZlibInflater::unused_bits)};
    if (inflater.is(ZlibInflater::in_last_block)) return block;
  }
}

}  // namespace

// The last block loses its mark, and an empty stored block follows, since those end with a byte.
u64 leave_open(std::span<u8> room, u64 size) {
  constexpr u64 block_header_bits = 3;
  constexpr u32 no_length_and_its_complement = 0xffff0000;
  const BitRange last = last_block_of(room.first(size));
  room[last.start / 8] &= ~(1U << last.start % 8);
  const u64 length_at = divide_up(last.end + block_header_bits, 8);
  room[last.end / 8] &= (1U << last.end % 8) - 1;
  std::fill(&room[last.end / 8 + 1], &room[length_at], 0);
  store_at(&room[length_at], no_length_and_its_complement);
  return length_at + sizeof(u32);
}

}  // namespace zipflow::detail::streams
