// Reads the headers of frames and blocks. The host includes this file too, so both sides refuse the same
// ones.
#pragma once

#include "codecs/outcome.cuh"
#include "codecs/zstd/format.cuh"

namespace zf::zstd {

struct HostMemory {
  using Size = u64;
  static constexpr u8 at(const u8* address) { return *address; }
};

// The bytes that are still to be read.
template <class Memory>
struct Cursor {
  using Size = typename Memory::Size;

  const u8* bytes;
  Size left;

  // The caller has checked that there are enough, for each of these.
  constexpr const u8* skip(Size count) {
    left -= count;
    return (bytes += count) - count;
  }
  constexpr u64 number(u32 count) {
    const u8* digits = skip(count);
    u64 value = 0;
    while (count != 0) value = value << 8 | Memory::at(digits + --count);
    return value;
  }
};

constexpr u64 unknown_size = ~u64{0};
// As in libzstd.
constexpr u32 most_window_log = 31;

struct FrameHeader {
  Cause cause = Cause::none;
  bool skippable = false;  // then the cursor is past the whole frame
  bool has_checksum = false;
  u32 block_limit = 0;
  u64 content_size = unknown_size;
};

template <class Memory>
constexpr FrameHeader skip_frame(Cursor<Memory>& input) {
  constexpr u32 size_bytes = 4;
  if (input.left < size_bytes) return {Cause::cut_short};
  const u64 size = input.number(size_bytes);
  if (input.left < size) return {Cause::cut_short};
  input.skip(static_cast<u32>(size));
  return {Cause::none, true};
}

// What follows the magic number.
template <class Memory>
constexpr FrameHeader read_frame_fields(Cursor<Memory>& input) {
  if (input.left == 0) return {Cause::cut_short};
  const u32 descriptor = Memory::at(input.skip(1));
  const u32 window_bytes = (descriptor & single_segment_flag) == 0 ? 1 : 0;
  const u32 dictionary_bytes = (1U << descriptor % 4) / 2;
  const u32 size_code = descriptor >> content_size_shift;
  const u32 size_bytes = size_code == 0 ? 1 - window_bytes : 1U << size_code;
  if ((descriptor & reserved_flag) != 0) return {Cause::damaged};
  if (input.left < window_bytes + dictionary_bytes + size_bytes) return {Cause::cut_short};

  const u64 window_code = input.number(window_bytes);
  const u64 window_log = least_window_log + window_code / 8;
  if (window_log > most_window_log) return {Cause::damaged};
  if (input.number(dictionary_bytes) != 0) return {Cause::needs_dictionary};
  const u64 size = input.number(size_bytes) + (size_bytes == 2 ? two_byte_content_base : 0);
  if (size == unknown_size) return {Cause::damaged};
  const u64 window = window_bytes == 0 ? size : (8 + window_code % 8) << (window_log - 3);
  return {Cause::none, false, (descriptor & checksum_flag) != 0,
          static_cast<u32>(lesser<u64>(window, most_block_bytes)), size_bytes == 0 ? unknown_size : size};
}

template <class Memory>
constexpr FrameHeader read_frame_header(Cursor<Memory>& input, bool is_first) {
  const u32 present = static_cast<u32>(lesser<u64>(input.left, magic_bytes));
  const u64 mask = (u64{1} << 8 * present) - 1;
  const u64 magic = input.number(present);
  const bool skippable = magic / 16 == (skippable_magic & mask) / 16;
  if (!skippable && magic != (frame_magic & mask)) return {is_first ? Cause::damaged : Cause::extra_bytes};
  if (present < magic_bytes) return {Cause::cut_short};
  return skippable ? skip_frame(input) : read_frame_fields(input);
}

struct BlockHeader {
  Cause cause = Cause::none;
  bool is_last = false;
  BlockType type = BlockType::raw;
  u32 size = 0;  // of a run, or else of the body
  const u8* body = nullptr;
};

// Leaves the cursor past the whole block.
template <class Memory>
constexpr BlockHeader read_block_header(Cursor<Memory>& input, u32 block_limit) {
  if (input.left < block_header_bytes) return {Cause::cut_short};
  const auto header = static_cast<u32>(input.number(block_header_bytes));
  const auto type = static_cast<BlockType>(header / 2 % 4);
  const u32 size = header / 8;
  if (type == BlockType::reserved || size > block_limit) return {Cause::damaged};
  const u32 body_bytes = type == BlockType::run ? 1 : size;
  if (input.left < body_bytes) return {Cause::cut_short};
  return {Cause::none, header % 2 != 0, type, size, input.skip(body_bytes)};
}

}  // namespace zf::zstd
