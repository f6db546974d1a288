// Decodes a block's one or four Huffman streams with every lane.
//
// Each stream is cut into equal *parts*, one for a lane, which owns the codes that start in it. To find the
// first of those, the lane decodes from a little before its part: from a wrong start, a Huffman code soon
// falls into step. It then counts its codes, and does so again while the lane before it ends elsewhere than
// it began. Each such round settles at least one more part, so a code that never falls into step costs about
// what one lane would take. Nothing is stored until all counts are known to be right.
#pragma once

#include "codecs/zstd/huffman_tree.cuh"

namespace zf::zstd {

// One lane's bytes, from any address on, in stores of eight wherever it has that many.
class OctetWriter {
 public:
  ZF_INLINE explicit OctetWriter(u8* bytes)
      : skew_(static_cast<u32>(reinterpret_cast<u64>(bytes)) % octet), end_(skew_), origin_(bytes - skew_) {}

  // Takes the low byte.
  ZF_INLINE void put(u32 value) {
    older_ = funnel_right(older_, newer_, 8);
    newer_ = funnel_right(newer_, value, 8);
    if (++end_ % octet != 0) return;
    if (end_ - skew_ >= octet)
      store(reinterpret_cast<u64*>(origin_ + end_) - 1, latest());
    else
      store_latest(end_ - skew_);
  }

  ZF_INLINE void finish() const { store_latest(lesser(end_ % octet, end_ - skew_)); }

 private:
  static constexpr u32 octet = 8;

  ZF_INLINE u64 latest() const { return u64{newer_} << word_bits | older_; }

  ZF_INLINE void store_latest(u32 count) const {
    ZF_NO_UNROLL
    for (u32 back = 1; back <= count; ++back)
      store_low_byte(origin_ + end_ - back, pick_bytes(older_, newer_, octet - back));
  }

  u32 skew_;
  u32 end_;
  u8* origin_;
  u32 older_ = 0;
  u32 newer_ = 0;
};

// For one lane.
struct CodeWalker {
  const HuffmanTable& table;
  u32 longest;
  BackwardStream stream;

  // Calls visit(entry) for each code from `position` on that starts before `end`, and returns where the next
  // one starts. The loop over words is the outer one so that all lanes load together, a word ahead of their
  // need.
  template <class Visit>
  ZF_INLINE u32 walk(u32 position, u32 end, const Visit& visit) const {
    u32 index = position / word_bits;
    u32 high = stream.word(index);
    u32 low = stream.word(index + 1);
    ZF_NO_UNROLL
    while (position < end) {
      const u32 coming = stream.word(index + 2);
      const u32 stop = lesser(end, ++index * word_bits);
      ZF_NO_UNROLL
      while (position < stop) {
        const u32 entry = table[leading_bits(funnel_left(low, high, position), longest)];
        position += entry >> HuffmanTable::length_shift;
        visit(entry);
      }
      high = low;
      low = coming;
    }
    return position;
  }
};

struct StreamPart {
  u32 first_code;
  u32 next_code;  // the first of the next part
  u32 count;
};

ZF_INLINE StreamPart find_part(const CodeWalker& walker, u32 part, u32 parts) {
  // Both this and the parts are multiples of the longest code, so a code of one length is never out of step.
  constexpr u32 run_up_codes = 24;
  const u32 stream_begin = walker.stream.begin();
  const u32 stream_end = walker.stream.end();
  const u32 part_bits = ((stream_end - stream_begin) / (parts * walker.longest) + 1) * walker.longest;
  const u32 begin = lesser(stream_begin + part * part_bits, stream_end);
  const u32 end = lesser(begin + part_bits, stream_end);

  const u32 run_up = lesser(begin - stream_begin, run_up_codes * walker.longest);
  StreamPart own{walker.walk(begin - run_up, begin, [](u32) {}), 0, 0};
  bool is_stale = true;
  do {
    if (is_stale) {
      own.count = 0;
      own.next_code = walker.walk(own.first_code, end, [&](u32) { ++own.count; });
    }
    const u32 handed_on = shuffle_up(own.next_code, 1);
    is_stale = part != 0 && handed_on != own.first_code;
    if (is_stale) own.first_code = handed_on;
  } while (ballot(is_stale) != 0);
  return own;
}

constexpr u32 split_streams = 4;

// Lanes may ask for different streams. The stream is empty if the jump table is damaged.
ZF_INLINE Input find_split_stream(Input input, u32 stream) {
  if (input.left < jump_table_bytes) return {};
  Input sizes{input.skip(jump_table_bytes), jump_table_bytes};
  ZF_NO_UNROLL
  for (u32 other = 0; other + 1 < split_streams; ++other) {
    const auto size = static_cast<u32>(sizes.number(2));
    if (size > input.left) return {};
    const u8* bytes = input.skip(size);
    if (other == stream) return {bytes, size};
  }
  return input;
}

// False, with nothing stored, unless the streams hold exactly `count` literals.
ZF_INLINE bool decode_streams(const HuffmanTable& table, u32 longest, Input input, bool is_split,
                              u8* literals, u32 count) {
  constexpr u32 least_split_literals = 6;
  const u32 parts = is_split ? warp_size / split_streams : warp_size;
  const u32 part = lane_index() & (parts - 1);
  const u32 stream = is_split ? lane_index() / (warp_size / split_streams) : 0;
  if (is_split && count < least_split_literals) return false;
  if (is_split) input = find_split_stream(input, stream);
  if (ballot(!BackwardStream::is_marked(input.bytes, input.left)) != 0) return false;

  const CodeWalker walker{table, longest, {input.bytes, input.left}};
  const StreamPart own = find_part(walker, part, parts);
  const u32 through = warp_inclusive_sum(own.count);
  const u32 stream_literals = is_split ? (count + split_streams - 1) / split_streams : count;
  const bool ends_well =
      own.next_code == walker.stream.end() && through == lesser((stream + 1) * stream_literals, count);
  if (ballot(part == parts - 1 && !ends_well) != 0) return false;

  OctetWriter writer(literals + through - own.count);
  walker.walk(own.first_code, own.next_code, [&](u32 entry) { writer.put(entry); });
  writer.finish();
  warp_barrier();
  return true;
}

}  // namespace zf::zstd
