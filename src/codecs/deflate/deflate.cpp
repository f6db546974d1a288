// Deflate, zlib and gzip on the CPU. libdeflate codes the Deflate stream, and wrappers.cuh what is around it.
#include <libdeflate.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <vector>

#include "base/numbers.hpp"
#include "codecs/byte_codec.hpp"
#include "codecs/deflate/format.cuh"
#include "codecs/deflate/wrappers.cuh"

namespace zipflow::detail {
namespace {

namespace format = zf::deflate;
using format::Wrapper;

constexpr Levels deflate_levels{.least = 0, .usual = 6, .most = 12};

template <class State>
State* or_out_of_memory(State* state) {
  if (state == nullptr) throw std::bad_alloc();
  return state;
}

libdeflate_compressor* thread_compressor(int level) {
  thread_local std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      nullptr, libdeflate_free_compressor);
  thread_local int its_level = 0;
  if (!compressor || its_level != level) {
    compressor.reset(or_out_of_memory(libdeflate_alloc_compressor(level)));
    its_level = level;
  }
  return compressor.get();
}

libdeflate_decompressor* thread_decompressor() {
  thread_local const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>
      decompressor(or_out_of_memory(libdeflate_alloc_decompressor()), libdeflate_free_decompressor);
  return decompressor.get();
}

Outcome store_blocks(std::span<const u8> input, std::span<u8> output) {
  const u64 size = format::stored_size(input.size(), format::most_stored_bytes);
  if (size > output.size()) return {Cause::too_small};
  auto place = output.begin();
  do {
    const auto block = input.first(std::min<std::size_t>(input.size(), format::most_stored_bytes));
    input = input.subspan(block.size());
    *place++ = input.empty() ? 1 : 0;
    for (const std::size_t field : {block.size(), ~block.size()}) {
      *place++ = static_cast<u8>(field);
      *place++ = static_cast<u8>(field >> 8);
    }
    place = std::ranges::copy(block, place).out;
  } while (!input.empty());
  return {.size = size};
}

Outcome encode_blocks(std::span<const u8> input, std::span<u8> output, int level) {
  // Some releases of libdeflate refuse to come within a word or so of their output's end.
  constexpr u64 margin = 32;
  constexpr u64 long_input = 4096;
  if (input.empty() || output.empty()) return store_blocks(input, output);
  const auto compress_to = [&](std::span<u8> room) {
    return libdeflate_deflate_compress(thread_compressor(level), input.data(), input.size(), room.data(),
                                       room.size());
  };
  const u64 stored = format::stored_size(input.size(), format::most_stored_bytes);
  // A long input must save the margin, so that one which does not shrink is compressed only once.
  const u64 least_saving = input.size() < long_input ? 1 : margin;
  const u64 most = std::min<u64>(output.size(), stored - least_saving);
  u64 size = compress_to(output);
  if (size == 0 && output.size() < most + margin) {
    std::vector<u8> wider(most + margin);
    size = compress_to(wider);
    if (size <= most) std::copy_n(wider.begin(), size, output.begin());
  }
  return size == 0 || size > most ? store_blocks(input, output) : Outcome{.size = size};
}

template <Wrapper Kind>
Outcome encode_wrapped(std::span<const u8> input, std::span<u8> output, int level) {
  constexpr u32 header = format::header_bytes(Kind);
  constexpr u32 trailer = format::trailer_bytes(Kind);
  if (output.size() <= header + trailer) return {Cause::too_small};
  const Outcome blocks =
      encode_blocks(input, output.subspan(header, output.size() - header - trailer), level);
  if (Kind == Wrapper::none || blocks.cause != Cause::none) return blocks;
  const u32 checksum = Kind == Wrapper::zlib ? libdeflate_adler32(1, input.data(), input.size())
                                             : libdeflate_crc32(0, input.data(), input.size());
  for (u32 k = 0; k != header; ++k) output[k] = format::header_byte(Kind, k);
  for (u32 k = 0; k != trailer; ++k)
    output[header + blocks.size + k] = format::trailer_byte(Kind, k, checksum, input.size());
  return {.size = header + blocks.size + trailer};
}

template <Wrapper Kind>
u64 wrapped_bound(u64 input_size) {
  return format::header_bytes(Kind) + format::stored_size(input_size, format::segment_bytes) +
         format::trailer_bytes(Kind);
}

struct Inflated {
  Cause cause = Cause::none;
  std::size_t read = 0;
  std::size_t written = 0;
};

// Slower than libdeflate, but it tells a stream that is cut short from a damaged one, and either from one
// that has no room.
Inflated inflate_by_zlib(std::span<const u8> input, std::span<u8> output) {
  const auto step = [](std::size_t bytes) {
    return static_cast<uInt>(std::min<std::size_t>(bytes, std::numeric_limits<uInt>::max()));
  };
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  for (Inflated done;;) {
    u8 byte_too_many = 0;
    const std::span room =
        done.written == output.size() ? std::span<u8>(&byte_too_many, 1) : output.subspan(done.written);
    stream.next_in = input.data() + done.read;
    stream.avail_in = step(input.size() - done.read);
    stream.next_out = room.data();
    stream.avail_out = step(room.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    done.read = stream.next_in - input.data();
    done.written += stream.next_out - room.data();
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (done.written > output.size()) return {Cause::too_small};
    if (status == Z_STREAM_END) return done;
    if (status != Z_OK) return {status == Z_BUF_ERROR ? Cause::cut_short : Cause::damaged};
  }
}

class CpuInflater {
 public:
  using Size = std::size_t;

  CpuInflater(std::span<const u8> input, std::span<u8> output) : input_(input), output_(output) {}

  Size input_size() const { return input_.size(); }
  Size output_size() const { return written_; }
  u32 byte(Size offset) const { return input_[offset]; }
  bool has_only_zeros_from(Size offset) const {
    return std::ranges::all_of(input_.subspan(offset), [](u8 value) { return value == 0; });
  }

  Cause inflate(Size& offset) {
    const std::span stream = input_.subspan(offset);
    const std::span room = output_.subspan(written_);
    if (stream.empty()) return Cause::cut_short;
    Inflated done;
    if (room.empty() ||
        libdeflate_deflate_decompress_ex(thread_decompressor(), stream.data(), stream.size(), room.data(),
                                         room.size(), &done.read, &done.written) != LIBDEFLATE_SUCCESS)
      done = inflate_by_zlib(stream, room);
    offset += done.read;
    written_ += done.written;
    return done.cause;
  }

  u32 crc_of_input(Size begin, Size end) const {
    return libdeflate_crc32(0, input_.data() + begin, end - begin);
  }
  u32 crc_of_output(Size begin) const {
    return libdeflate_crc32(0, output_.data() + begin, written_ - begin);
  }
  u32 adler_of_output() const { return libdeflate_adler32(1, output_.data(), written_); }

 private:
  std::span<const u8> input_;
  std::span<u8> output_;
  Size written_ = 0;
};

template <Wrapper Kind>
Outcome decode_wrapped(std::span<const u8> input, std::span<u8> output) {
  CpuInflater inflater(input, output);
  return format::Unwrapper<CpuInflater>(inflater).run<Kind>();
}

u64 segment_scratch(u64 input_size) {
  return align_up(std::min<u64>(input_size, format::segment_bytes), sizeof(u32));
}

template <Wrapper Kind>
ByteCodec wrapped_codec(Codec id, std::string_view name, std::string_view encoder, std::string_view decoder) {
  return {.id = id,
          .name = name,
          .levels = deflate_levels,
          .bound = wrapped_bound<Kind>,
          .encode = encode_wrapped<Kind>,
          .decode = decode_wrapped<Kind>,
          .encoder = {.header = "codecs/deflate/encode.cuh",
                      .name = encoder,
                      .scratch_bytes = segment_scratch,
                      .portion_bytes = zf::relay_portion_bytes,
                      .relay_scratch_bytes = format::segment_bytes + format::most_portion_bytes},
          .decoder = {.header = "codecs/deflate/decode.cuh", .name = decoder, .shared_bytes = 11 * kibibyte}};
}

}  // namespace

ByteCodec deflate_codec() {
  return wrapped_codec<Wrapper::none>(Codec::deflate, "deflate", "deflate::RawEncoder",
                                      "deflate::RawDecoder");
}
ByteCodec zlib_codec() {
  return wrapped_codec<Wrapper::zlib>(Codec::zlib, "zlib", "deflate::ZlibEncoder", "deflate::ZlibDecoder");
}
ByteCodec gzip_codec() {
  return wrapped_codec<Wrapper::gzip>(Codec::gzip, "gzip", "deflate::GzipEncoder", "deflate::GzipDecoder");
}

}  // namespace zipflow::detail
