#include "live/columns/rewrites.hpp"

#include "ir/memory.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail {
namespace {

constexpr u32 view_buffer_word = 2;

class JoinedBitmap {
 public:
  explicit JoinedBitmap(std::span<const BitStretch> stretches)
      : stretches_(stretches.begin(), stretches.end()) {
    for (const BitStretch& bits : stretches) starts_.push_back(starts_.back() + bits.length);
  }

  void write(u64 first_byte, std::span<u8> part) const {
    const u64 first = 8 * first_byte;
    const u64 length = std::min(8 * part.size(), starts_.back() - first);
    std::size_t index = std::ranges::upper_bound(starts_, first) - starts_.begin() - 1;
    for (u64 written = 0; written < length; ++index) {
      const BitStretch bits = stretches_[index].within(first + written - starts_[index], length - written);
      append_bits(bits, part.data(), written);
      written += bits.length;
    }
  }

 private:
  std::vector<BitStretch> stretches_;
  std::vector<u64> starts_{0};
};

// Junk is allowed under a null.
class NullRows {
 public:
  NullRows(const Type& type, const ArrayShape& part, const Field* column)
      : validity_(part.has_validity ? held_start(type, part, 0) : nullptr),
        first_bit_(part.first_bit),
        column_(column) {}

  void require(u64 row, const char* cause) const {
    const u64 bit = first_bit_ + row;
    if (validity_ != nullptr && (validity_[bit / 8] >> bit % 8 & 1) == 0) return;
    in_column_if(column_, [&] { fail_invalid(cause); });
  }

 private:
  const u8* validity_;
  u64 first_bit_;
  const Field* column_;
};

template <class Index>
void renumber_indices(const u8* indices, std::span<const u32> entries, NullRows nulls, u64 offset,
                      std::span<u8> part) {
  for (u64 at = 0; at < part.size(); at += sizeof(Index)) {
    const auto index = load_at<Index>(indices + offset + at);
    if (index >= entries.size()) [[unlikely]] {
      nulls.require((offset + at) / sizeof(Index), "an index is outside its dictionary");
    }
    store_at<Index>(&part[at], index < entries.size() ? entries[index] : 0);
  }
}

void renumber_views(const u8* views, std::span<const u32> buffers, NullRows nulls, u64 offset,
                    std::span<u8> part) {
  std::memcpy(part.data(), views + offset, part.size());
  for (u64 at = 0; at < part.size(); at += view_bytes) {
    u8* view = &part[at];
    if (load_at<u32>(view) <= view_inline_bytes) continue;
    const u32 buffer = load_at<u32>(view, view_buffer_word);
    if (buffer < buffers.size()) {
      store_at(view + view_buffer_word * sizeof(u32), buffers[buffer]);
    } else {
      nulls.require((offset + at) / view_bytes, "a view is out of range");
      std::memset(view, 0, view_bytes);
    }
  }
}

}  // namespace

Renumbering unless_identity(Renumbering numbers) {
  for (u64 i = 0; i < numbers->size(); ++i) {
    if ((*numbers)[i] != i) return numbers;
  }
  return nullptr;
}

void add_bitmap_runs(std::span<const BitStretch> stretches, u8* to, std::vector<Run>& runs) {
  const auto joined = std::make_shared<const JoinedBitmap>(stretches);
  u64 done = 0;
  const auto make_up_to = [&](u64 end) {
    if (end == done) return;
    const auto make = [joined, done](u64 offset, std::span<u8> part) { joined->write(done + offset, part); };
    runs.push_back({.to = to + done, .bytes = end - done, .width = 1, .make = make});
  };
  u64 start = 0;
  for (const BitStretch& bits : stretches) {
    if (bits.bitmap != nullptr && bits.first % 8 == 0 && start % 8 == 0 && bits.length >= 8) {
      make_up_to(start / 8);
      runs.push_back({to + start / 8, bits.bitmap + bits.first / 8, bits.length / 8, 1});
      done = (start + bits.length) / 8;
    }
    start += bits.length;
  }
  make_up_to(divide_up(start, 8));
}

Run offsets_run(const Type& type, const ArrayShape& part, u64 count, u64 base, u32 width, u8* to) {
  const u8* offsets = held_start(type, part, 1);
  const u64 addend = base - part.first_offset;
  if (width == type.width) return {to, offsets, count * width, width, addend};
  const auto widen = [=](u64 offset, std::span<u8> wide) {
    for (u64 at = 0; at < wide.size(); at += sizeof(u64))
      store_at<u64>(&wide[at], load_at<u32>(offsets, (offset + at) / sizeof(u64)) + addend);
  };
  return {.to = to, .bytes = count * width, .width = width, .make = widen};
}

Run indices_run(const Field& field, const ArrayShape& part, Renumbering entries, const Field* column,
                u8* to) {
  const u32 width = field.type.width;
  const u8* indices = held_start(field.type, part, 1);
  if (!entries) return {to, indices, part.length * width, width};
  // Indices are read as unsigned, and a negative one must still be out of range.
  const u64 reachable = std::min<u64>(entries->size(), field.most_entries());
  const auto renumber = std::array{renumber_indices<u8>, renumber_indices<u16>, renumber_indices<u32>,
                                   renumber_indices<u64>}[std::countr_zero(width)];
  const NullRows nulls(field.type, part, column);
  const auto make = [=, entries = std::move(entries)](u64 offset, std::span<u8> made) {
    renumber(indices, {entries->data(), reachable}, nulls, offset, made);
  };
  return {.to = to, .bytes = part.length * width, .width = width, .make = make};
}

Run views_run(const Field& field, const ArrayShape& part, Renumbering buffers, const Field* column, u8* to) {
  const u32 width = element_width(field.type, 1);
  const u8* views = held_start(field.type, part, 1);
  if (!buffers) return {to, views, part.length * view_bytes, width};
  const NullRows nulls(field.type, part, column);
  const auto make = [=, buffers = std::move(buffers)](u64 offset, std::span<u8> made) {
    renumber_views(views, *buffers, nulls, offset, made);
  };
  return {.to = to, .bytes = part.length * view_bytes, .width = width, .make = make};
}

}  // namespace zipflow::detail
