// Raw and framed Snappy on the CPU, and the two codecs' entries.
#include <snappy.h>

#include "codecs/byte_codec.hpp"
#include "codecs/checksums/crc32c.hpp"
#include "codecs/lz/host.hpp"
#include "codecs/snappy/frames.cuh"

namespace zipflow::detail {
namespace {

using zf::snappy::checksum_bytes;
using zf::snappy::chunk_header_bytes;
using zf::snappy::identifier_bytes;
using zf::snappy::most_framed_chunk_bytes;

constexpr Levels snappy_levels{1, 1, 1};

class SnappyTarget : public HostOutput {
 public:
  using HostOutput::HostOutput;

  Cause decode(zf::lz::Reader stream) {
    const char* from = reinterpret_cast<const char*>(stream.bytes);
    std::size_t stated = 0;
    if (snappy::GetUncompressedLength(from, stream.size, &stated) && stated != 0 && stated <= room() &&
        snappy::RawUncompress(from, stream.size, reinterpret_cast<char*>(end()))) {
      advance(stated);
      return Cause::none;
    }
    return decode_plainly<zf::snappy::Elements>(stream);
  }

  u32 checksum_since(u64 start) const { return crc32c(since(start)); }
};

u64 snappy_raw_bound(u64 size) { return snappy::MaxCompressedLength(size); }

u64 compress_raw(std::span<const u8> input, u8* place) {
  std::size_t size = 0;
  snappy::RawCompress(reinterpret_cast<const char*>(input.data()), input.size(),
                      reinterpret_cast<char*>(place), &size);
  return size;
}

Outcome encode_snappy_raw(std::span<const u8> input, std::span<u8> output, int /*level*/) {
  if (input.size() > zf::snappy::most_raw_bytes) return {Cause::too_large};
  return write_within(output, snappy_raw_bound(input.size()),
                      [&](u8* place) { return compress_raw(input, place); });
}

Outcome decode_snappy_raw(std::span<const u8> input, std::span<u8> output) {
  SnappyTarget target(output);
  return target.outcome(zf::snappy::decode_raw(target, {input.data(), input.size()}));
}

u64 snappy_framed_bound(u64 size) {
  return chunk_header_bytes + identifier_bytes + size +
         divide_up(size, most_framed_chunk_bytes) * (chunk_header_bytes + checksum_bytes);
}

// Its body is the low `field_bytes` of `field`, then `data`.
Cause write_chunk(HostOutput& output, u32 type, u64 field, u32 field_bytes, std::span<const u8> data) {
  if (chunk_header_bytes + field_bytes + data.size() > output.room()) return Cause::too_small;
  store_at(output.end(), static_cast<u32>(type | (field_bytes + data.size()) << 8));
  std::memcpy(output.end() + chunk_header_bytes, &field, field_bytes);
  output.advance(chunk_header_bytes + field_bytes);
  return output.copy({data.data(), data.size()});
}

Outcome encode_snappy_framed(std::span<const u8> input, std::span<u8> output, int /*level*/) {
  const Memory spare = allocate_host(snappy_raw_bound(std::min<u64>(input.size(), most_framed_chunk_bytes)));
  HostOutput framed(output);
  Cause cause =
      write_chunk(framed, zf::snappy::identifier_type, zf::snappy::identifier, identifier_bytes, {});
  for (u64 start = 0; start < input.size() && cause == Cause::none; start += most_framed_chunk_bytes) {
    const std::span part = input.subspan(start, std::min<u64>(input.size() - start, most_framed_chunk_bytes));
    const std::span<const u8> compressed(spare.get(), compress_raw(part, spare.get()));
    const bool shrinks = compressed.size() < part.size();
    cause =
        write_chunk(framed, shrinks ? zf::snappy::compressed_type : zf::snappy::stored_type,
                    zf::snappy::masked_checksum(crc32c(part)), checksum_bytes, shrinks ? compressed : part);
  }
  return framed.outcome(cause);
}

Outcome decode_snappy_framed(std::span<const u8> input, std::span<u8> output) {
  SnappyTarget target(output);
  return target.outcome(zf::snappy::decode_framed(target, {input.data(), input.size()}));
}

}  // namespace

ByteCodec snappy_raw_codec() {
  return {.id = Codec::snappy_raw,
          .name = "snappy_raw",
          .levels = snappy_levels,
          .bound = snappy_raw_bound,
          .encode = encode_snappy_raw,
          .decode = decode_snappy_raw,
          .encoder = {"codecs/snappy/encode.cuh", "snappy::RawEncoder"},
          .decoder = warp_decoder("codecs/snappy/decode.cuh", "snappy::RawDecoder")};
}

ByteCodec snappy_framed_codec() {
  return {.id = Codec::snappy_framed,
          .name = "snappy_framed",
          .levels = snappy_levels,
          .bound = snappy_framed_bound,
          .encode = encode_snappy_framed,
          .decode = decode_snappy_framed,
          .encoder = {"codecs/snappy/encode.cuh", "snappy::FramedEncoder"},
          .decoder = warp_decoder("codecs/snappy/decode.cuh", "snappy::FramedDecoder")};
}

}  // namespace zipflow::detail
