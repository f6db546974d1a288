// Joining strings that codes pick from a table: a dictionary has a code a row, and tokens have several.
// `plan` gives the total of bytes. Its parameter is the table's `slot_bytes`, and its first
// buffer says at which byte each tile of codes starts.
#pragma once

#include "encodings/starts.hpp"
#include "encodings/tables.hpp"

namespace zipflow::detail {

// The `Stage::round_bytes` of a Joiner that yields no ranges: its window, and for views the offsets of a
// round.
u32 joiner_round_bytes(const LoweredStringTable& table);

void require_codes(std::span<const u32> codes, std::size_t entries);

// Fills a tile's bytes with entries of a table. One of up to `Move` bytes is copied with one fixed-size move,
// and the next overwrites the excess.
template <u32 Move>
class EntryWriter {
 public:
  EntryWriter(const StringTable& table, Range range, u8* out)
      : offsets_(table.offsets), bytes_(table.bytes), out_(out), position_(range.begin), end_(range.end) {}

  // The entry must be in the table. Returns where it ends.
  u32 append(std::size_t entry) {
    const u32 begin = offsets_[entry];
    const u32 length = offsets_[entry + 1] - begin;
    if (length <= Move && position_ + Move <= end_) [[likely]] {
      std::memcpy(out_ + position_, bytes_ + begin, Move);
    } else {
      require_intact(position_ + length <= end_, "strings overrun their tile");
      std::copy_n(bytes_ + begin, length, out_ + position_);
    }
    return position_ += length;
  }

  void finish() const { require_intact(position_ == end_, "strings do not fill their tile"); }

 private:
  const u32* offsets_;
  const u8* bytes_;
  u8* out_;
  u64 position_;
  u64 end_;
};

// Writes where each code's string ends, unless `out.ends` is null.
void concatenate(const Plan& plan, const Plan& table, const Plan& codes, Inputs inputs, RangeOutput out);

// The result has a range for each code only `with_ranges`.
LoweredRanges lower_concatenation(const Plan& plan, const Plan& table, const Plan& codes,
                                  std::optional<Argument> out, bool with_ranges, Graph& graph);

}  // namespace zipflow::detail
