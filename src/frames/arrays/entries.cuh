// The passes over an Arrow buffer's entries that compressing and decompressing an array need. The CPU and the
// GPU run this same code, so the host includes this file too. A pass adds up what its steps return, and they
// may run in any order.
#pragma once

#include "simt/types.cuh"

namespace zf::arrays {

enum class Job : u32 {
  align_bitmap,   // moves `bitmap` to `out`, from bit 0, and counts its zeros
  lower_offsets,  // subtracts `low`, to `out`
  // These count what is wrong.
  check_offsets,  // they rise from `low` to `high`
  check_indices,  // they are below `high`
  check_views,    // they lie within the `high` buffers that have `sizes`
};

struct Pass {
  Job job;
  u32 width;  // of an offset or an index
  u32 first_bit;
  u64 rows;
  const u8* entries;  // at any address
  const u8* bitmap;   // may be null, where it is only the validity of the entries
  u8* out;            // aligned; it may be the input, but for a bitmap that moves
  u64 low;
  u64 high;
  const u64* sizes;
  u64* sum;

  constexpr u64 steps() const {
    if (job == Job::align_bitmap) return (rows + 7) / 8;
    return job == Job::lower_offsets || job == Job::check_offsets ? rows + 1 : rows;
  }
};

constexpr u32 pass_threads = 256;
constexpr u32 block_steps = 16 * pass_threads;

inline u64 read_entry(const u8* entries, u64 index, u32 width) {
  const u8* entry = entries + index * width;
  if ((reinterpret_cast<u64>(entry) & (width - 1)) == 0) {
    if (width == 4) return *reinterpret_cast<const u32*>(entry);
    if (width == 8) return *reinterpret_cast<const u64*>(entry);
  }
  u64 value = 0;
  for (u32 byte = 0; byte < width; ++byte) value |= u64{entry[byte]} << 8 * byte;
  return value;
}

inline u32 align_byte(const Pass& pass, u64 index) {
  const u32 rows = lesser<u64>(8, pass.rows - 8 * index);
  u32 bits = pass.bitmap[index];
  if (pass.first_bit + rows > 8) bits |= u32{pass.bitmap[index + 1]} << 8;
  bits = bits >> pass.first_bit & ((1U << rows) - 1);
  pass.out[index] = bits;
  u32 zeros = rows;
  for (u32 bit = 0; bit < 8; ++bit) zeros -= bits >> bit & 1;
  return zeros;
}

inline void lower_offset(const Pass& pass, u64 index) {
  const u64 offset = read_entry(pass.entries, index, pass.width) - pass.low;
  if (pass.width == 4) {
    reinterpret_cast<u32*>(pass.out)[index] = offset;
  } else {
    reinterpret_cast<u64*>(pass.out)[index] = offset;
  }
}

inline bool is_good_offset(const Pass& pass, u64 index) {
  const u64 offset = read_entry(pass.entries, index, pass.width);
  if (index == 0 && offset != pass.low) return false;
  return index == pass.rows ? offset == pass.high : offset <= read_entry(pass.entries, index + 1, pass.width);
}

inline bool is_good_view(const Pass& pass, u64 row) {
  constexpr u32 most_inline = 12;
  const u64 length = read_entry(pass.entries, 4 * row, 4);
  if (length <= most_inline) return true;
  const u64 buffer = read_entry(pass.entries, 4 * row + 2, 4);
  const u64 offset = read_entry(pass.entries, 4 * row + 3, 4);
  return (length | offset) >> 31 == 0 && buffer < pass.high && offset + length <= pass.sizes[buffer];
}

inline bool is_null(const Pass& pass, u64 row) {
  const u64 bit = pass.first_bit + row;
  return pass.bitmap != nullptr && (pass.bitmap[bit / 8] >> bit % 8 & 1) == 0;
}

inline u32 take_step(const Pass& pass, u64 index) {
  switch (pass.job) {
    case Job::align_bitmap:
      return align_byte(pass, index);
    case Job::lower_offsets:
      lower_offset(pass, index);
      return 0;
    case Job::check_offsets:
      return is_good_offset(pass, index) ? 0 : 1;
    case Job::check_indices:
      return read_entry(pass.entries, index, pass.width) < pass.high || is_null(pass, index) ? 0 : 1;
    case Job::check_views:
      return is_good_view(pass, index) || is_null(pass, index) ? 0 : 1;
  }
  return 0;
}

}  // namespace zf::arrays
