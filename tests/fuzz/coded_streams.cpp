#include "fuzz/coded_streams.hpp"

#include <lz4frame.h>
#include <zlib.h>
#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/checksum.hpp"
#include "codecs/checksums/crc32c.hpp"
#include "codecs/lz4/format.cuh"
#include "codecs/snappy/format.cuh"
#include "support/lz_streams.hpp"

namespace zipflow::testing::fuzz {
namespace {

constexpr u64 word = sizeof(u32);

std::span<u8> room_for_output() {
  static Block room(most_output_bytes);
  return room;
}

struct Inflated {
  u64 read;
  std::span<u8> output;
};

// It heeds no checksum. `window_bits` also tells zlib the wrapper.
std::optional<Inflated> inflate_member(Input input, std::span<u8> output, int window_bits) {
  z_stream stream{.next_in = const_cast<u8*>(input.data()),
                  .avail_in = static_cast<u32>(input.size()),
                  .next_out = output.data(),
                  .avail_out = static_cast<u32>(output.size())};
  require(inflateInit2(&stream, window_bits) == Z_OK, "zlib starts");
  inflateValidate(&stream, 0);
  const bool ends = inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  if (!ends) return std::nullopt;
  return Inflated{stream.total_in, output.first(stream.total_out)};
}

void mend_zlib(std::span<u8> stream) {
  if (stream.size() < 2) return;
  stream[1] &= 0xe0;
  stream[1] += (31 - (stream[0] << 8 | stream[1]) % 31) % 31;
  if (const auto member = inflate_member(stream, room_for_output(), MAX_WBITS)) {
    const u32 sum = adler32(1, member->output.data(), member->output.size());
    store_at(&stream[member->read - word], __builtin_bswap32(sum));
  }
}

void mend_gzip(std::span<u8> stream) {
  while (const auto member = inflate_member(stream, room_for_output(), MAX_WBITS + 16)) {
    store_at<u32>(&stream[member->read - 2 * word], crc32(0, member->output.data(), member->output.size()));
    store_at<u32>(&stream[member->read - word], member->output.size());
    stream = stream.subspan(member->read);
  }
}

// The content of a frame that ends in its checksum, from a copy that claims to have none.
std::optional<Input> unchecked_content(Codec codec, Input frame) {
  constexpr u8 checksum_flag = 4;  // in both formats
  if (frame.size() <= 2 * word || (frame[word] & checksum_flag) == 0) return std::nullopt;
  Block copy(frame.begin(), frame.end() - word);
  copy[word] ^= checksum_flag;
  mend_checksums(codec, copy);
  const Outcome outcome = byte_codec(codec).decode(copy, room_for_output());
  if (outcome.cause != Cause::none) return std::nullopt;
  return room_for_output().first(outcome.size);
}

void mend_zstd_frames(std::span<u8> stream) {
  while (!stream.empty()) {
    const u64 size = ZSTD_findFrameCompressedSize(stream.data(), stream.size());
    if (ZSTD_isError(size) != 0) return;
    const bool is_skippable = load_at<u32>(stream.data()) != ZSTD_MAGICNUMBER;
    if (const auto content = is_skippable ? std::nullopt : unchecked_content(Codec::zstd, stream.first(size)))
      store_at<u32>(&stream[size - word], XXH64(content->data(), content->size(), 0));
    stream = stream.subspan(size);
  }
}

void mend_lz4_frames(std::span<u8> stream) {
  using namespace zf::lz4;
  const auto has = [&](u64 bytes) { return bytes <= stream.size(); };
  const auto skip = [&](u64 bytes) { stream = stream.subspan(std::min<u64>(bytes, stream.size())); };
  while (has(word + 1) && load_at<u32>(stream.data()) == frame_magic) {
    u8* const start = stream.data();
    const auto bytes_if = [bits = stream[word]](u32 flag, u64 bytes) {
      return (bits & flag) != 0 ? bytes : 0;
    };
    const u64 descriptor = 2 + bytes_if(flags::content_size, sizeof(u64)) + bytes_if(flags::dictionary, word);
    if (!has(word + descriptor + 1)) return;
    stream[word + descriptor] = xxh32(stream.subspan(word, descriptor)) >> 8;
    skip(word + descriptor + 1);
    while (has(word) && load_at<u32>(stream.data()) != 0) {
      const u64 size = load_at<u32>(stream.data()) & ~stored_flag;
      const u64 sum_bytes = bytes_if(flags::block_checksums, word);
      if (sum_bytes != 0 && has(word + size + word))
        store_at(&stream[word + size], xxh32(stream.subspan(word, size)));
      skip(word + size + sum_bytes);
    }
    skip(word + bytes_if(flags::content_checksum, word));
    if (const auto content = unchecked_content(Codec::lz4_frame, {start, stream.data()}))
      store_at(stream.data() - word, xxh32(*content));
  }
}

void mend_snappy_chunks(std::span<u8> stream) {
  while (stream.size() >= word) {
    const u8 type = stream[0];
    const u64 size = load_at<u32>(stream.data()) >> 8;
    if (size > stream.size() - word) return;
    if (type <= 1 && size >= word) {
      Input data = stream.subspan(2 * word, size - word);
      if (type == 0)
        data = room_for_output().first(byte_codec(Codec::snappy_raw).decode(data, room_for_output()).size);
      store_at(&stream[word], zf::snappy::masked_checksum(crc32c(data)));
    }
    stream = stream.subspan(word + size);
  }
}

// Of a chunk with one segment, which ends in the checksums of its parts. The decoder writes a part before it
// checks it, so each attempt reveals one more.
void mend_segment(Codec codec, std::span<u8> stream) {
  constexpr u64 header_bytes = 12;
  constexpr u64 part_bytes = 16 * kibibyte;
  if (stream.size() < header_bytes) return;
  const u64 size = load_at<u64>(&stream[word]);
  const u64 parts = divide_up(size, part_bytes);
  if (size > 4 * part_bytes || stream.size() < header_bytes + parts * word) return;
  const std::span<u8> output = room_for_output().first(size);
  for (u64 part = 0; part < parts; ++part) {
    if (byte_codec(codec).decode(stream, output).cause != Cause::wrong_checksum) return;
    const Input decoded = output.subspan(part * part_bytes, std::min(part_bytes, size - part * part_bytes));
    store_at(stream.last(parts * word).data() + part * word, crc32c(decoded));
  }
}

// Our encoders always state a size and a checksum, which most mutations would make false.
Block bare_zstd_frame(const Block& raw, int level) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_contentSizeFlag, 0);
  // This cuts blocks short, so that later ones repeat the tables of earlier ones.
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_windowLog, 10);
  Block frame(ZSTD_compressBound(raw.size()));
  frame.resize(ZSTD_compress2(context.get(), frame.data(), frame.size(), raw.data(), raw.size()));
  return frame;
}

Block bare_lz4_frame(const Block& raw, bool has_block_checksums) {
  LZ4F_preferences_t preferences{};
  if (has_block_checksums) preferences.frameInfo.blockChecksumFlag = LZ4F_blockChecksumEnabled;
  Block frame(LZ4F_compressFrameBound(raw.size(), &preferences));
  frame.resize(LZ4F_compressFrame(frame.data(), frame.size(), raw.data(), raw.size(), &preferences));
  return frame;
}

Block in_small_pieces(Codec codec, const Block& raw) {
  const CodecOptions options{.device = Device::cpu(), .threads = 1, .chunk_bytes = kibibyte};
  Block stream(encoded_buffer_bound(codec, raw.size(), options));
  stream.resize(
      encode_buffer(codec, std::as_bytes(Input(raw)), std::as_writable_bytes(std::span(stream)), options));
  return stream;
}

}  // namespace

Block coded_with(Codec codec, const Block& raw, std::optional<int> level) {
  return encoded_on(Device::cpu(), codec, {{raw, encoded_bound(codec, raw.size())}}, level)[0].bytes;
}

std::vector<CodedStream> sample_streams(Codec codec) {
  const Block text = lz_streams::rows_of_text(2500);
  const Block skewed = block_of(values_of(700, [](u64, u64 noise) { return std::countr_zero(noise); }), 1);
  std::vector<CodedStream> streams;
  for (const Block& raw : {Block(), wordy_bytes(90, 1), noisy_bytes(70, 2), Block(66'000, 7), text, skewed}) {
    const auto add = [&](Block bytes) { streams.push_back({std::move(bytes), raw.size()}); };
    add(coded_with(codec, raw));
    if (codec == Codec::zstd) add(bare_zstd_frame(raw, raw.size() % 4 == 0 ? 19 : 1));
    if (codec == Codec::lz4_frame) add(bare_lz4_frame(raw, raw.size() % 4 == 0));
  }
  streams.push_back({in_small_pieces(codec, text), text.size()});

  const Block words = wordy_bytes(200, 3);
  const auto number = [](u64 value) { return block_of({value}, word); };
  const Block skippable = concatenated({number(zf::lz4::skippable_magic), number(3), {1, 2, 3}});
  if (codec == Codec::zstd || codec == Codec::lz4_frame)
    streams.push_back({concatenated({skippable, coded_with(codec, words), skippable}), words.size()});
  if (codec == Codec::lz4_frame) {
    const Block block = coded_with(Codec::lz4_block, words);
    streams.push_back(
        {concatenated({number(zf::lz4::legacy_magic), number(block.size()), block}), words.size()});
  }
  return streams;
}

void mend_checksums(Codec codec, std::span<u8> stream) {
  if (codec == Codec::zlib) mend_zlib(stream);
  if (codec == Codec::gzip) mend_gzip(stream);
  if (codec == Codec::zstd) mend_zstd_frames(stream);
  if (codec == Codec::lz4_frame) mend_lz4_frames(stream);
  if (codec == Codec::snappy_framed) mend_snappy_chunks(stream);
  if (codec == Codec::rans || codec == Codec::huffman) mend_segment(codec, stream);
}

std::optional<Block> inflated_by_zlib(Input deflate, u64 capacity) {
  Block output(capacity + 1);
  const std::optional<Inflated> member = inflate_member(deflate, output, -MAX_WBITS);
  if (!member || member->read != deflate.size() || member->output.size() > capacity) return std::nullopt;
  output.resize(member->output.size());
  return output;
}

}  // namespace zipflow::testing::fuzz
