// Walks a run of LZ4 frames for a target of lz/element.cuh, on the host or the device.
#pragma once

#include "codecs/lz4/format.cuh"

namespace zf::lz4 {

template <class Target>
class FrameWalker {
 public:
  constexpr FrameWalker(Target& target, lz::Reader input) : target_(target), input_(input) {}

  constexpr Cause run() {
    do {
      if (const Cause cause = frame(); cause != Cause::none) return cause;
    } while (input_.left() != 0);
    return Cause::none;
  }

 private:
  static constexpr u32 legacy_block_bytes = 8 << 20;
  static constexpr u32 content_size_bytes = 8;
  static constexpr u32 flag_bytes = 2;

  constexpr bool has(u32 flag) const { return (flags_ & flag) != 0; }
  constexpr bool is_legacy() const { return !has(flags::version); }
  constexpr u32 block_bytes() const {
    return is_legacy() ? legacy_block_bytes : block_bytes_of_code(flags_ >> flags::block_size_shift);
  }

  constexpr Cause frame() {
    const bool is_first = input_.position == 0;
    if (input_.left() < field_bytes) return is_first ? Cause::cut_short : Cause::extra_bytes;
    const u32 magic = input_.number(field_bytes);
    if (magic >> 4 == skippable_magic >> 4) return skip();
    if (magic == legacy_magic) {
      flags_ = flags::independent_blocks;
    } else if (magic != frame_magic) {
      return is_first ? Cause::damaged : Cause::extra_bytes;
    } else if (const Cause cause = descriptor(); cause != Cause::none) {
      return cause;
    }
    return content();
  }

  constexpr Cause skip() {
    if (input_.left() < field_bytes) return Cause::cut_short;
    const u32 size = input_.number(field_bytes);
    if (size > input_.left()) return Cause::cut_short;
    input_.position += size;
    return Cause::none;
  }

  constexpr Cause descriptor() {
    if (input_.left() < flag_bytes) return Cause::cut_short;
    flags_ = lz::Reader(input_).number(flag_bytes);
    if ((flags_ & flags::fixed) != flags::fixed_value) return Cause::damaged;
    const u32 size = flag_bytes + (has(flags::content_size) ? content_size_bytes : 0) +
                     (has(flags::dictionary) ? field_bytes : 0);
    if (input_.left() <= size) return Cause::cut_short;
    lz::Reader fields = input_.take(size);
    if (input_.byte() != (target_.checksum(fields) >> 8 & 0xff)) return Cause::wrong_checksum;
    if (has(flags::content_size)) {
      fields.position = flag_bytes;
      content_size_ = fields.number(field_bytes);
      content_size_ |= u64{fields.number(field_bytes)} << 32;
    }
    return has(flags::dictionary) ? Cause::needs_dictionary : Cause::none;
  }

  constexpr Cause content() {
    const u64 start = target_.size();
    const bool is_said_to_fit = has(flags::content_size) && content_size_ <= target_.room();
    target_.forget_history();
    if (const Cause cause = blocks(); cause != Cause::none)
      return cause == Cause::too_small && is_said_to_fit ? Cause::damaged : cause;
    if (has(flags::content_size) && target_.size() - start != content_size_) return Cause::damaged;
    if (!has(flags::content_checksum)) return Cause::none;
    if (input_.left() < field_bytes) return Cause::cut_short;
    return input_.number(field_bytes) == target_.checksum_since(start) ? Cause::none : Cause::wrong_checksum;
  }

  // A legacy frame ends with the input, or at a magic number, each of which is too large for a block's size.
  constexpr Cause blocks() {
    while (!is_legacy() || input_.left() != 0) {
      if (input_.left() < field_bytes) return Cause::cut_short;
      const u32 header = input_.number(field_bytes);
      if (is_legacy()) {
        if (header > block_bound(legacy_block_bytes)) {
          input_.position -= field_bytes;
          break;
        }
      } else if (header == 0) {
        break;
      } else if ((header & ~stored_flag) > block_bytes()) {
        return Cause::damaged;
      }
      if (const Cause cause = block(header); cause != Cause::none) return cause;
    }
    return Cause::none;
  }

  constexpr Cause block(u32 header) {
    const u32 size = header & ~stored_flag;
    if (input_.left() < size + (has(flags::block_checksums) ? field_bytes : 0)) return Cause::cut_short;
    const lz::Reader bytes = input_.take(size);
    if (has(flags::block_checksums) && input_.number(field_bytes) != target_.checksum(bytes))
      return Cause::wrong_checksum;
    if (has(flags::independent_blocks)) target_.forget_history();
    if (header != size) return target_.copy(bytes);
    const u64 room = target_.room();
    const Cause cause = target_.decode(bytes);
    const bool is_too_long = cause == Cause::too_small
                                 ? room >= block_bytes()
                                 : cause == Cause::none && room - target_.room() > block_bytes();
    return is_too_long ? Cause::damaged : cause;
  }

  Target& target_;
  lz::Reader input_;
  u32 flags_ = 0;
  u64 content_size_ = 0;
};

}  // namespace zf::lz4
