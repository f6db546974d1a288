// Keeps a block's literals and sequences until their codes are known. In scratch, literals grow from the
// front and records from the back. A record is no larger than the least match, so the two never meet.
#pragma once

#include "codecs/lz/matcher.cuh"
#include "codecs/lz/output.cuh"
#include "codecs/zstd/encode_sizes.cuh"
#include "codecs/zstd/format.cuh"

namespace zf::zstd {

// The format's three recent distances. Each is either as it was, or a copy of the one before it, so a lane
// finds its own from the last lane that changed it, and no serial pass is needed.
class OffsetHistory {
 public:
  // Returns the offset value of this lane's match. Lanes without one come last.
  ZF_INLINE u32 take(lz::Match own) {
    const bool used = own.match_size != 0;
    const bool has_literals = own.literal_size != 0;
    const u32 first = before_lane(first_, used, own.distance);
    const bool takes_first = has_literals && own.distance == first;
    const u32 second = before_lane(second_, used && !takes_first, first);
    const bool takes_second = !takes_first && own.distance == second;
    const u32 third = before_lane(third_, used && !takes_first && !takes_second, second);
    if (takes_first) return 1;
    // After no literals the first is of no use, and the others move up.
    if (takes_second) return has_literals ? 2 : 1;
    if (own.distance == third) return has_literals ? 3 : 2;
    return own.distance + recent_distances;
  }

 private:
  // What `recent` is for this lane, if the lanes that say so change it in turn. It is left as after them all.
  ZF_INLINE static u32 before_lane(u32& recent, bool changes, u32 value) {
    const u32 changing = ballot(changes);
    const u32 earlier = changing & lanes_below();
    const u32 from_earlier = shuffle(value, bit_width(earlier | 1) - 1);
    const u32 own = earlier != 0 ? from_earlier : recent;
    if (changing != 0) recent = shuffle(value, bit_width(changing) - 1);
    return own;
  }

  u32 first_ = first_distances[0];
  u32 second_ = first_distances[1];
  u32 third_ = first_distances[2];
};

struct ParsedSequence {
  u32 literal_size;
  u32 offset_value;
  u32 match_excess;  // over the format's least match
};

class ParsedBlock {
  // A record is the offset value in 16 bits, then a byte for each size. Where a size is this or more, the
  // first byte is this, and the second numbers an entry of `long_sizes`.
  static constexpr u32 long_size = 0xff;

 public:
  static constexpr u32 record_bytes = 4;
  static constexpr u32 most_distance = 0xffff - recent_distances;

  struct Shared {
    u32 long_sizes[encoded_block_bytes / long_size];
  };

  ZF_INLINE ParsedBlock(Shared& shared, u8* scratch, u32 scratch_bytes)
      : shared_(shared),
        scratch_(scratch),
        records_end_(reinterpret_cast<u32*>(scratch + scratch_bytes)),
        literals_({scratch, scratch_bytes}) {}

  ZF_INLINE void add_batch(const lz::Text& text, lz::Match own, u32 offset_value) {
    literals_.put_each_text(literals_.reserve_each(own.literal_size), text, own.literal_start,
                            own.literal_size);
    const bool used = own.match_size != 0;
    const u32 excess = own.match_size - least_match;
    const bool is_long = used && greater(own.literal_size, excess) >= long_size;
    const u32 long_lanes = ballot(is_long);
    u32 sizes = own.literal_size | excess << 8;
    if (is_long) {
      const u32 entry = long_count_ + count_ones(long_lanes & lanes_below());
      shared_.long_sizes[entry] = own.literal_size | excess << 16;
      sizes = long_size | entry << 8;
    }
    if (used) store(records_end_ - 1 - (sequence_count_ + lane_index()), offset_value | sizes << 16);
    long_count_ += count_ones(long_lanes);
    sequence_count_ += count_ones(ballot(used));
  }

  // What follows needs a barrier after the last batch.
  ZF_INLINE const u8* literals() const { return scratch_; }
  ZF_INLINE u32 literal_count() const { return literals_.size(); }
  ZF_INLINE u32 sequence_count() const { return sequence_count_; }

  // The last sequence is turn 0, as they are coded from the end.
  ZF_INLINE ParsedSequence sequence_of_turn(u32 turn) const {
    const u32 record = load_stored(records_end_ - sequence_count_ + turn);
    const u32 offset_value = record & 0xffff;
    const u32 literal_size = record >> 16 & 0xff;
    if (literal_size != long_size) return {literal_size, offset_value, record >> 24};
    const u32 sizes = shared_.long_sizes[record >> 24];
    return {sizes & 0xffff, offset_value, sizes >> 16};
  }

 private:
  Shared& shared_;
  const u8* scratch_;
  u32* records_end_;
  lz::Output literals_;
  u32 sequence_count_ = 0;
  u32 long_count_ = 0;
};

}  // namespace zf::zstd
