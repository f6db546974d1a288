// One large buffer as one standard stream.
#include <lz4frame.h>
#include <zstd.h>

#include "batches/batch.hpp"
#include "batches/framing.hpp"
#include "support/chunks.hpp"
#include "support/counting_allocator.hpp"

namespace zipflow::testing::whole_buffers {
namespace {

constexpr std::array parallel_codecs{Codec::lz4_frame, Codec::snappy_framed, Codec::gzip, Codec::zstd};
constexpr u64 small_chunk = 1024;

// LZ4's blocks cannot be small, so most of its bytes are runs, which the emulator is quick over.
Block three_chunks(Codec codec) {
  const u64 chunk = codec == Codec::lz4_frame ? 64 * kibibyte : small_chunk;
  Block raw;
  for (Block part : {wordy_bytes(small_chunk, 1), wordy_bytes(500, 2)}) {
    part.resize(chunk, 'x');
    raw.insert(raw.end(), part.begin(), part.end());
  }
  const Block noise = noisy_bytes(333, 3);
  raw.insert(raw.end(), noise.begin(), noise.end());
  return raw;
}

Block encoded_buffer(Device holder, Codec codec, const Block& raw, CodecOptions options) {
  if (options.chunk_bytes == 0) options.chunk_bytes = small_chunk;
  const PlacedBytes input(holder, raw, 1);
  const PlacedBytes output(holder, encoded_buffer_bound(codec, raw.size(), options), 2);
  return PlacedBytes::read_from(
      holder, output.span().first(encode_buffer(codec, input.span(), output.span(), options)));
}

Block decoded_buffer(Device holder, Codec codec, const Block& stream, u64 capacity,
                     const CodecOptions& options) {
  const PlacedBytes input(holder, stream, 3);
  const PlacedBytes output(holder, capacity, 5);
  return PlacedBytes::read_from(
      holder, output.span().first(decode_buffer(codec, input.span(), output.span(), options)));
}

Block on_cpu(Codec codec, const Block& raw) {
  return encoded_buffer(Device::cpu(), codec, raw, {Device::cpu()});
}

batches::Outline outline_on(Codec codec, std::span<const std::byte> stream) {
  const ByteChunk chunk{stream};
  batches::StreamWindow window(stream, batches::MemoryMap({&chunk, 1}), nullptr);
  return batches::outline_of(codec, window);
}

Block joined(Block first, const Block& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class WholeBuffers : public BackendTest {
 protected:
  static Block encode(Codec codec, const Block& raw) {
    return encoded_buffer(device(), codec, raw, {device()});
  }
  static Block decode(Codec codec, const Block& stream, u64 capacity) {
    return decoded_buffer(device(), codec, stream, capacity, {device()});
  }
};
ZIPFLOW_ON_EVERY_BACKEND(WholeBuffers);

TEST_P(WholeBuffers, AreOneStreamWhosePiecesDecodeAlone) {
  for (const Codec codec : parallel_codecs) {
    SCOPED_TRACE(codec_name(codec));
    const Block raw = three_chunks(codec);
    const Block stream = encode(codec, raw);
    EXPECT_EQ(decoded_on(Device::cpu(), codec, {{stream, raw.size()}})[0].bytes, raw);

    // One by one, since `decode_buffer` would recover from a piece that failed.
    const PlacedBytes placed(device(), stream);
    EXPECT_EQ(decoded_size(codec, placed.span()), raw.size());
    const batches::Outline outline = outline_on(codec, placed.span());
    EXPECT_EQ(outline.pieces.size(), 3U);
    Block decoded;
    for (const batches::Piece& piece : outline.pieces) {
      const PlacedBytes output(device(), piece.decoded_size);
      const ByteChunk chunk{placed.span().subspan(piece.start, piece.size), output.span()};
      EXPECT_EQ(batches::code_batch({*piece.codec, Coding::decode, {device()}}, {&chunk, 1})->wait()[0].size,
                piece.decoded_size);
      decoded = joined(decoded, output.read());
    }
    EXPECT_EQ(decoded, raw);
  }
}

TEST_P(WholeBuffers, EveryCodecTakesEmptyAndSmallOnes) {
  for (const ByteCodec& codec : all_byte_codecs()) {
    for (const Block& raw : {Block(), wordy_bytes(50, 1)})
      EXPECT_EQ(decode(codec.id, encode(codec.id, raw), raw.size()), raw) << codec.name;
  }
}

TEST_P(WholeBuffers, DamageAndWantOfRoomAreErrors) {
  for (const Codec codec : parallel_codecs) {
    SCOPED_TRACE(codec_name(codec));
    const Block raw = noisy_bytes(small_chunk + 100, 1);
    const Block stream = on_cpu(codec, raw);
    EXPECT_TRUE(
        fails_with(ErrorCode::too_small, "states 1124", [&] { decode(codec, stream, raw.size() - 1); }));
    Block flipped = stream;
    flipped[stream.size() - 50] ^= 1;
    for (const Block& bad :
         {Block(), flipped, Block(stream.begin(), stream.end() - 1), joined(stream, Block(20, 0x55))})
      EXPECT_TRUE(fails_with(ErrorCode::corrupt, "decode_buffer: ", [&] {
        decode(codec, bad, 2 * raw.size());
      })) << bad.size();

    const PlacedBytes input(device(), raw);
    const PlacedBytes output(device(), raw.size());
    EXPECT_TRUE(fails_with(ErrorCode::too_small, "the output has 1124 bytes",
                           [&] { encode_buffer(codec, input.span(), output.span(), {device()}); }));
  }
}

TEST_P(WholeBuffers, ForeignStreamsMayComeBeforeOrAfter) {
  const Block raw = wordy_bytes(300, 1);
  const Block skippable{0x53, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 9, 9};
  for (const Codec codec : parallel_codecs) {
    const Block own = on_cpu(codec, raw);
    Block foreign = encoded_on(Device::cpu(), codec, {{raw, encoded_bound(codec, raw.size())}})[0].bytes;
    if (codec == Codec::lz4_frame || codec == Codec::zstd) foreign = joined(skippable, foreign);
    for (const Block& stream : {joined(own, foreign), joined(foreign, own)})
      EXPECT_EQ(decode(codec, stream, 1000), joined(raw, raw)) << codec_name(codec);
  }
}

TEST(WholeBuffersOnCpu, AreTheSameAtAnyThreadCount) {
  const Block raw = wordy_bytes(mebibyte + 1, 1);
  for (const Codec codec : parallel_codecs) {
    const auto with = [&](unsigned threads) {
      return encoded_buffer(
          Device::cpu(), codec, raw,
          {.level = byte_codec(codec).levels.usual, .threads = threads, .chunk_bytes = 100'000});
    };
    const Block stream = with(1);
    EXPECT_EQ(with(3), stream);
    EXPECT_EQ(
        decoded_buffer(Device::cpu(), codec, stream, raw.size(), {.device = Device::cpu(), .threads = 3}),
        raw);
  }
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "1 KiB to 1 GiB",
                         [] { encoded_buffer_bound(Codec::gzip, 1, {.chunk_bytes = 5}); }));
}

TEST(WholeBuffersOnCpu, OneCallOfTheReferenceLibraryReadsThem) {
  const Block raw = three_chunks(Codec::lz4_frame);
  Block decoded(raw.size());
  const Block frames = on_cpu(Codec::zstd, raw);
  EXPECT_EQ(ZSTD_decompress(decoded.data(), decoded.size(), frames.data(), frames.size()), raw.size());
  EXPECT_EQ(std::exchange(decoded, Block(raw.size())), raw);

  const Block frame = on_cpu(Codec::lz4_frame, raw);
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  std::size_t written = decoded.size();
  std::size_t read = frame.size();
  EXPECT_EQ(LZ4F_decompress(context, decoded.data(), &written, frame.data(), &read, nullptr), 0U);
  LZ4F_freeDecompressionContext(context);
  EXPECT_EQ(read, frame.size());
  EXPECT_EQ(decoded, raw);
}

TEST(WholeBuffersOnCpu, FramingThatMisleadsStillDecodes) {
  // A frame with a header such as ours, whose first block is not full.
  const Block raw = wordy_bytes(70'000, 1);
  const Block header = on_cpu(Codec::lz4_frame, raw);
  constexpr u64 header_bytes = 15;
  Block frame(header.begin(), header.begin() + header_bytes);
  for (const auto first : {raw.begin(), raw.begin() + 35'000}) {
    const Block half = on_cpu(Codec::lz4_frame, Block(first, first + 35'000));
    frame.insert(frame.end(), half.begin() + header_bytes, half.end() - 4);
  }
  frame = joined(frame, Block(4));
  EXPECT_EQ(outline_on(Codec::lz4_frame, std::as_bytes(std::span(frame))).pieces.size(), 2U);
  EXPECT_EQ(decoded_buffer(Device::cpu(), Codec::lz4_frame, frame, raw.size(), {}), raw);

  // A member whose extra field takes in those after it.
  Block members = on_cpu(Codec::gzip, raw);
  store_at<u32>(&members[16], members.size());
  EXPECT_EQ(decoded_buffer(Device::cpu(), Codec::gzip, members, raw.size(), {}), raw);
}

TEST(WholeBuffersOnCpu, DamagedFramingGetsTheSerialDecodersAnswer) {
  std::mt19937_64 random(test_scale());
  for (const Codec codec :
       {Codec::lz4_frame, Codec::snappy_framed, Codec::snappy_raw, Codec::gzip, Codec::zstd}) {
    const Block raw = three_chunks(codec);
    const Block stream = on_cpu(codec, raw);
    const std::vector<batches::Piece> pieces = outline_on(codec, std::as_bytes(std::span(stream))).pieces;
    for (u64 round = 0; round < 150 * test_scale(); ++round) {
      Block bad = stream;
      const u64 place =
          (pieces[random() % pieces.size()].start + bad.size() + random() % 40 - 20) % bad.size();
      round % 8 == 0 ? bad.resize(place) : static_cast<void>(bad[place] ^= 1 << random() % 8);
      const Coded serial = decoded_on(Device::cpu(), codec, {{bad, raw.size()}})[0];
      Block decoded;
      const auto error =
          error_of([&] { decoded = decoded_buffer(Device::cpu(), codec, bad, raw.size(), {Device::cpu()}); });
      ASSERT_EQ(error.has_value(), serial.error.has_value()) << codec_name(codec) << " at " << place;
      ASSERT_EQ(decoded, serial.bytes);
    }
  }
}

TEST(WholeBuffersOnAFakeCard, WavesKeepTheLimitAndTheBytes) {
  const FakeCard card;
  const Device gpu = Device::cuda();
  const Block raw = wordy_bytes(6 * small_chunk, 1);
  const Block stream = encoded_buffer(gpu, Codec::snappy_framed, raw, {gpu});
  EXPECT_EQ(card->counters.launches, 2U);
  const auto allocator = std::make_shared<CountingAllocator>(card.gpu());
  EXPECT_EQ(encoded_buffer(gpu, Codec::snappy_framed, raw,
                           {.device = gpu, .scratch_limit = 5000, .allocator = allocator}),
            stream);
  EXPECT_EQ(card->counters.launches, 2U + 6);
  EXPECT_LE(allocator->peak, 5000U);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "the limit is 1000", [&] {
    encoded_buffer(gpu, Codec::snappy_framed, raw, {.device = gpu, .scratch_limit = 1000});
  }));
}

TEST(WholeBuffersOnAFakeCard, AreStagedEitherWay) {
  const FakeCard card;
  const Device gpu = Device::cuda();
  const Block raw(40 * small_chunk, 1);
  const Block stream = encoded_buffer(gpu, Codec::gzip, raw, {.level = 6});
  EXPECT_EQ(stream, encoded_buffer(Device::cpu(), Codec::gzip, raw, {.level = 6}));
  EXPECT_EQ(card->counters.launches, 0U);

  const Block from_gpu = encoded_buffer(gpu, Codec::gzip, raw, {gpu});
  EXPECT_EQ(encoded_buffer(Device::cpu(), Codec::gzip, raw, {.threads = 1, .scratch_limit = 200'000}),
            from_gpu);
  EXPECT_EQ(card->counters.launches, 2U + 4);
}

TEST(WholeBuffersOnAFakeCard, AnyCallMayFail) {
  const FakeCard card;
  const Device gpu = Device::cuda();
  const PlacedBytes raw(gpu, wordy_bytes(50, 1));
  const PlacedBytes stream(gpu, u64{200});
  const u64 held = card->counters.device_bytes;
  for (const Device device : {gpu, Device{}}) {
    u64 size = 0;
    EXPECT_GT(
        fail_each_call(*card.gpu(),
                       [&] { size = encode_buffer(Codec::lz4_frame, raw.span(), stream.span(), {device}); }),
        2U);
    EXPECT_GT(fail_each_call(
                  *card.gpu(),
                  [&] { decode_buffer(Codec::lz4_frame, stream.span().first(size), raw.span(), {device}); }),
              2U);
    EXPECT_EQ(card->counters.device_bytes, held);
    EXPECT_EQ(raw.read(), wordy_bytes(50, 1));
  }
}

}  // namespace
}  // namespace zipflow::testing::whole_buffers
