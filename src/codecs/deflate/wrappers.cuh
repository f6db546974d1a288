// What zlib (RFC 1950) and gzip (RFC 1952) put around a Deflate stream. The CPU and the GPU both run this
// code, each with its own *inflater*:
//
//   using Size = ...;
//   Size input_size();  Size output_size();
//   u32 byte(Size offset);  bool has_only_zeros_from(Size offset);
//   Cause inflate(Size& offset);  // appends one stream to the output, and moves past its last byte
//   u32 crc_of_input(Size begin, Size end);  u32 crc_of_output(Size begin);  u32 adler_of_output();
#pragma once

#include "codecs/outcome.cuh"

namespace zf::deflate {

enum class Wrapper { none, zlib, gzip };

constexpr u32 deflate_method = 8;
constexpr u32 gzip_magic = 0x8b1f;
constexpr u8 unknown_system = 0xff;

// The flags of a gzip header.
constexpr u32 has_header_crc = 2;
constexpr u32 has_extra = 4;
constexpr u32 has_name = 8;
constexpr u32 has_comment = 16;
constexpr u32 reserved_flags = 0xe0;

constexpr u32 header_bytes(Wrapper wrapper) {
  if (wrapper == Wrapper::none) return 0;
  return wrapper == Wrapper::zlib ? 2 : 10;
}

constexpr u32 trailer_bytes(Wrapper wrapper) {
  if (wrapper == Wrapper::none) return 0;
  return wrapper == Wrapper::zlib ? 4 : 8;
}

constexpr u32 swap_bytes(u32 word) {
  return word << 24 | (word & 0xff00) << 8 | (word >> 8 & 0xff00) | word >> 24;
}

// Of the header that we write: zlib's with the widest window, or gzip's with no name, time or system.
constexpr u8 header_byte(Wrapper wrapper, u32 index) {
  constexpr u32 zlib_header = 0x9c78;
  const u32 first = wrapper == Wrapper::zlib ? zlib_header : gzip_magic | deflate_method << 16;
  if (index < sizeof first) return static_cast<u8>(first >> 8 * index);
  return index + 1 == header_bytes(Wrapper::gzip) ? unknown_system : 0;
}

constexpr u8 trailer_byte(Wrapper wrapper, u32 index, u32 checksum, u64 input_size) {
  const u64 trailer = wrapper == Wrapper::zlib ? swap_bytes(checksum) : checksum | input_size << 32;
  return static_cast<u8>(trailer >> 8 * index);
}

template <class Inflater>
class Unwrapper {
 public:
  constexpr explicit Unwrapper(Inflater& inflater) : inflater_(inflater) {}

  template <Wrapper Kind>
  constexpr Outcome run() {
    Cause cause = Cause::none;
    if constexpr (Kind == Wrapper::gzip) {
      cause = read_members();
    } else {
      cause = Kind == Wrapper::zlib ? read_zlib() : inflater_.inflate(offset_);
      if (cause == Cause::none && has(1)) cause = Cause::extra_bytes;
    }
    return {cause, cause == Cause::none ? inflater_.output_size() : 0};
  }

 private:
  using Size = typename Inflater::Size;

  constexpr bool has(u32 bytes) const { return inflater_.input_size() - offset_ >= bytes; }

  // The lowest byte comes first.
  constexpr u32 take(u32 bytes) {
    u32 number = 0;
    for (u32 k = 0; k < bytes; ++k) number |= inflater_.byte(offset_++) << 8 * k;
    return number;
  }

  constexpr bool skip(u32 bytes) {
    if (!has(bytes)) return false;
    offset_ += bytes;
    return true;
  }

  constexpr bool skip_text() {
    while (has(1)) {
      if (take(1) == 0) return true;
    }
    return false;
  }

  constexpr Cause read_zlib() {
    constexpr u32 widest_window = 7;
    constexpr u32 header_divisor = 31;
    constexpr u32 has_dictionary = 32;
    if (!has(header_bytes(Wrapper::zlib))) return Cause::cut_short;
    const u32 method = take(1);
    const u32 flags = take(1);
    if (method % 16 != deflate_method || method / 16 > widest_window ||
        (method << 8 | flags) % header_divisor != 0)
      return Cause::damaged;
    if ((flags & has_dictionary) != 0) return Cause::needs_dictionary;
    if (const Cause cause = inflater_.inflate(offset_); cause != Cause::none) return cause;
    if (!has(trailer_bytes(Wrapper::zlib))) return Cause::cut_short;
    return swap_bytes(take(4)) == inflater_.adler_of_output() ? Cause::none : Cause::wrong_checksum;
  }

  constexpr Cause read_members() {
    do {
      const bool is_first = offset_ == 0;
      if (!has(2)) return is_first ? Cause::cut_short : Cause::extra_bytes;
      if (take(2) != gzip_magic) return is_first ? Cause::damaged : Cause::extra_bytes;
      if (const Cause cause = read_gzip_header(offset_ - 2); cause != Cause::none) return cause;
      const Size start = inflater_.output_size();
      if (const Cause cause = inflater_.inflate(offset_); cause != Cause::none) return cause;
      if (!has(trailer_bytes(Wrapper::gzip))) return Cause::cut_short;
      if (take(4) != inflater_.crc_of_output(start)) return Cause::wrong_checksum;
      if (take(4) != static_cast<u32>(inflater_.output_size() - start)) return Cause::damaged;
    } while (!inflater_.has_only_zeros_from(offset_));
    return Cause::none;
  }

  // From after the magic number, which is at `start`.
  constexpr Cause read_gzip_header(Size start) {
    constexpr u32 time_and_system_bytes = 6;
    if (!has(2)) return Cause::cut_short;
    const u32 method = take(1);
    const u32 flags = take(1);
    if (method != deflate_method || (flags & reserved_flags) != 0) return Cause::damaged;
    if (!skip(time_and_system_bytes)) return Cause::cut_short;
    if ((flags & has_extra) != 0 && !(has(2) && skip(take(2)))) return Cause::cut_short;
    if ((flags & has_name) != 0 && !skip_text()) return Cause::cut_short;
    if ((flags & has_comment) != 0 && !skip_text()) return Cause::cut_short;
    if ((flags & has_header_crc) == 0) return Cause::none;
    if (!has(2)) return Cause::cut_short;
    const u32 crc = inflater_.crc_of_input(start, offset_);
    return take(2) == (crc & 0xffff) ? Cause::none : Cause::wrong_checksum;
  }

  Inflater& inflater_;
  Size offset_ = 0;  // never past the input's end
};

}  // namespace zf::deflate
