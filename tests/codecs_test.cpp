// What holds for every byte codec, in batches: sizes, capacities, damage, scratch, streams and the choice of
// side.
#include "base/thread_pool.hpp"
#include "batches/batch.hpp"
#include "support/chunks.hpp"
#include "support/counting_allocator.hpp"

namespace zipflow::testing::batched {
namespace {

Verdict are(const std::vector<Coded>& coded, const std::vector<Block>& expected) {
  for (u64 k = 0; k < expected.size(); ++k) {
    if (coded.at(k).error || coded[k].bytes != expected[k])
      return ::testing::AssertionFailure() << "chunk " << k << " is wrong: " << coded[k].cause;
  }
  return ::testing::AssertionSuccess();
}

// Chunks that are encoded into places of their own.
struct Placed {
  Placed(Device device, Codec codec, const std::vector<Block>& raws)
      : device_(device), codec_(codec), raws_(raws) {
    for (const auto& [raw, capacity] : to_encode(codec, raws))
      chunks.push_back(
          {buffers_.emplace_back(device, raw).span(), buffers_.emplace_back(device, capacity).span()});
  }

  Verdict are_encoded(std::span<const ChunkResult> results) const {
    std::vector<Coded> encoded;
    for (const ChunkResult& result : results)
      encoded.push_back(
          {.bytes = PlacedBytes::read_from(device_, chunks[encoded.size()].output.first(result.size))});
    return are(decoded_on(Device::cpu(), codec_, to_decode(encoded, raws_)), raws_);
  }

  Verdict encodes(const CodecOptions& options) const {
    const ChunkResults results = encode_chunks(codec_, chunks, options);
    return are_encoded(results.wait());
  }

  std::vector<ByteChunk> chunks;

 private:
  Device device_;
  Codec codec_;
  std::vector<Block> raws_;
  std::deque<PlacedBytes> buffers_;
};

std::vector<Block> many(u64 count, u64 size) {
  std::vector<Block> raws;
  while (raws.size() < count) raws.push_back(wordy_bytes(size, raws.size()));
  return raws;
}

class EveryCodec : public BackendTest {
 protected:
  static void for_each_codec(const std::function<void(Codec)>& check) {
    for (const ByteCodec& codec : all_byte_codecs()) {
      SCOPED_TRACE(codec.name);
      check(codec.id);
    }
  }

  // Each side reads what the other wrote. Returns what this side wrote.
  static std::vector<Coded> expect_round_trip(Codec codec, const std::vector<Block>& raws) {
    std::vector<Coded> encoded = encoded_on(device(), codec, to_encode(codec, raws));
    EXPECT_TRUE(are(decoded_on(Device::cpu(), codec, to_decode(encoded, raws)), raws));
    const std::vector<Coded> foreign = encoded_on(Device::cpu(), codec, to_encode(codec, raws));
    EXPECT_TRUE(are(decoded_on(device(), codec, to_decode(foreign, raws)), raws));
    return encoded;
  }
};
ZIPFLOW_ON_EVERY_BACKEND(EveryCodec);

TEST_P(EveryCodec, TakesEveryShortLengthAtEveryAlignment) {
  std::vector<Block> raws;
  for (u64 size = 0; size <= 70; ++size) raws.push_back(wordy_bytes(size, size));
  for_each_codec([&](Codec codec) { expect_round_trip(codec, raws); });
}

TEST_P(EveryCodec, TakesLengthsAroundABlock) {
  std::vector<Block> raws;
  for (const u64 size : {65535, 65536, 65537}) {
    // Mostly one run, which the emulator is quick over.
    Block raw = wordy_bytes(by_backend(size, 300, size), size);
    raw.insert(raw.begin() + 150, size - raw.size(), 'x');
    if (raws.empty() || !is_small()) raws.emplace_back();
    raws.back() = raw;
  }
  for_each_codec([&](Codec codec) { expect_round_trip(codec, raws); });
}

TEST_P(EveryCodec, ShrinksRunsAndStoresNoise) {
  const u64 size = by_backend(100'000, 4000, mebibyte);
  Block alternating(size);
  for (u64 k = 0; k < size; ++k) alternating[k] = k % 2;
  const std::vector<Block> raws{Block(size, 7), alternating, noisy_bytes(size, 1)};
  for_each_codec([&](Codec codec) {
    const std::vector<Coded> encoded = expect_round_trip(codec, raws);
    EXPECT_LT(encoded[0].bytes.size(), size / 4);
    EXPECT_LT(encoded[1].bytes.size(), size / 4);
    EXPECT_LT(encoded[2].bytes.size(), size + size / 100 + 40);
    EXPECT_TRUE(are(decoded_on(device(), codec, to_decode(encoded, raws)), raws));
  });
}

TEST_P(EveryCodec, NeedsExactlyTheRoomThatItFills) {
  const std::vector<Block> raws{wordy_bytes(1, 1), wordy_bytes(700, 2), Block(3000, 1), noisy_bytes(200, 3)};
  for_each_codec([&](Codec codec) {
    const std::vector<Coded> encoded = encoded_on(device(), codec, to_encode(codec, raws));
    std::vector<ChunkCase> exact;
    std::vector<ChunkCase> short_to_encode;
    std::vector<ChunkCase> short_to_decode;
    for (u64 k = 0; k < raws.size(); ++k) {
      exact.push_back({raws[k], encoded[k].bytes.size()});
      for (const u64 eighths : {0, 4, 8}) {
        short_to_encode.push_back({raws[k], (encoded[k].bytes.size() - 1) * eighths / 8});
        short_to_decode.push_back({encoded[k].bytes, (raws[k].size() - 1) * eighths / 8});
      }
    }
    EXPECT_TRUE(
        are(decoded_on(Device::cpu(), codec, to_decode(encoded_on(device(), codec, exact), raws)), raws));
    for (const Coded& coded : encoded_on(device(), codec, short_to_encode))
      EXPECT_EQ(coded.error, ErrorCode::too_small);
    for (const Coded& coded : decoded_on(device(), codec, short_to_decode))
      EXPECT_EQ(coded.error, ErrorCode::too_small);
  });
}

TEST_P(EveryCodec, RefusesWhatIsCutOrGoesOn) {
  const Block raw = wordy_bytes(300, 1);
  for_each_codec([&](Codec codec) {
    const Block stream = encoded_on(Device::cpu(), codec, to_encode(codec, {raw}))[0].bytes;
    std::vector<ChunkCase> cases{{{}, raw.size()}, {stream, raw.size()}, {stream, raw.size()}};
    cases[1].input.pop_back();
    cases[2].input.push_back(0x55);
    for (const Coded& coded : decoded_on(device(), codec, cases)) EXPECT_EQ(coded.error, ErrorCode::corrupt);
  });
}

TEST_P(EveryCodec, DamageInARaggedBatchStaysInItsChunks) {
  constexpr u64 damaged_one_in = 100;
  std::mt19937_64 random(test_scale());
  std::vector<Block> raws;
  while (raws.size() < by_backend(400, 100, 5000) * test_scale())
    raws.push_back(wordy_bytes(random() % (u64{2} << random() % by_backend(14, 9, 17)), random()));
  for_each_codec([&](Codec codec) {
    std::vector<ChunkCase> cases = to_decode(encoded_on(Device::cpu(), codec, to_encode(codec, raws)), raws);
    for (u64 k = damaged_one_in / 2; k < cases.size(); k += damaged_one_in) {
      Block& stream = cases[k].input;
      for (u64 flips = 1 + random() % 3; flips > 0; --flips)
        stream[random() % stream.size()] ^= 1 + random() % 255;
      if (random() % 4 == 0) stream.resize(random() % stream.size());
    }
    const std::vector<Coded> decoded = decoded_on(device(), codec, cases);
    const std::vector<Coded> on_cpu = decoded_on(Device::cpu(), codec, cases);
    for (u64 k = 0; k < cases.size(); ++k) {
      if (k % damaged_one_in != damaged_one_in / 2) {
        ASSERT_TRUE(are({decoded[k]}, {raws[k]})) << k;
      } else if (!decoded[k].error && !on_cpu[k].error) {
        ASSERT_EQ(decoded[k].bytes, on_cpu[k].bytes) << k;
      }
    }
  });
}

TEST_P(EveryCodec, ServesManyThreadsAtOnce) {
  const std::vector<Block> raws = many(2, 20);
  for_each_codec([&](Codec codec) {
    const std::vector<ChunkCase> cases =
        to_decode(encoded_on(Device::cpu(), codec, to_encode(codec, raws)), raws);
    ThreadPool(4).run(by_backend(100, 4, 100),
                      [&](std::size_t) { EXPECT_TRUE(are(decoded_on(device(), codec, cases), raws)); });
  });
}

TEST_P(EveryCodec, TakesAnEmptyBatchAndNullEmptyBuffers) {
  for_each_codec([&](Codec codec) {
    const ChunkResults none = encode_chunks(codec, {}, {device()});
    EXPECT_TRUE(none.is_done() && none.wait().empty());
    const std::array<ByteChunk, 1> nulls{};
    const ChunkResults encoded = encode_chunks(codec, nulls, {device()});
    const ChunkResults decoded = decode_chunks(codec, nulls, {device()});
    EXPECT_EQ(encoded.wait()[0].error, ErrorCode::too_small);
    EXPECT_EQ(decoded.wait()[0].error, ErrorCode::corrupt);
  });
}

TEST(CodecRegistry, NamesAndLevelsAreChecked) {
  const std::vector<Block> raws = many(1, 2000);
  for (const ByteCodec& codec : all_byte_codecs()) {
    EXPECT_EQ(parse_codec(codec_name(codec.id)), codec.id);
    const Placed placed(Device::cpu(), codec.id, raws);
    for (const int level : {codec.levels.least, codec.levels.most})
      EXPECT_TRUE(placed.encodes({.level = level}));
    for (const int level : {codec.levels.least - 1, codec.levels.most + 1})
      EXPECT_TRUE(
          fails_with(ErrorCode::invalid_argument, codec.name, [&] { placed.encodes({.level = level}); }));
  }
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "'lz4'; use one of lz4_block, ", [] { parse_codec("lz4"); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "no codec 0",
                         [] { decode_chunks(static_cast<Codec>(0), {}); }));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "too large", [] { encoded_bound(Codec::zstd, ~u64{0}); }));
}

TEST(CodecRegistry, ScratchIsInProportion) {
  for (const ByteCodec& codec : all_byte_codecs()) {
    EXPECT_LE(scratch_for(codec.encoder, 4), 16 * kibibyte) << codec.name;
    EXPECT_LE(scratch_for(codec.decoder, 4), 16 * kibibyte) << codec.name;
    if (codec.id == Codec::rans || codec.id == Codec::huffman) continue;
    EXPECT_LE(scratch_for(codec.encoder, 65536), 32768U) << codec.name;
  }
}

TEST(ChunkChecks, OnlyInputsMayOverlap) {
  std::array<std::byte, 300> memory{};
  const auto at = [&](u64 start, u64 size) { return std::span(memory).subspan(start, size); };
  const auto run = [](const std::vector<ByteChunk>& chunks) {
    return [=] { encode_chunks(Codec::lz4_block, chunks); };
  };
  EXPECT_FALSE(
      error_of(run({{at(0, 100), at(200, 100)}, {at(10, 10), at(100, 100)}, {at(150, 0), at(150, 0)}})));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument,
                         "the output of chunk 1 and the output of chunk 0 overlap",
                         run({{at(0, 9), at(200, 100)}, {at(0, 9), at(101, 100)}})));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument,
                         "the input of chunk 0 and the output of chunk 1 overlap",
                         run({{at(0, 100), at(200, 100)}, {at(10, 10), at(99, 50)}})));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "encode_chunks: the output and the input overlap",
                         run({{at(9, 9), at(0, 10)}})));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the input is null",
                         run({{{static_cast<std::byte*>(nullptr), 1}, at(0, 10)}})));
}

TEST(ChunkChecks, SmallBatchesTakeOneThread) {
  EXPECT_EQ(threads_for(100 * kibibyte, 100, 8), 1U);
  EXPECT_EQ(threads_for(100 * mebibyte, 3, 8), 3U);
  EXPECT_EQ(threads_for(100 * mebibyte, 100, 8), 8U);
}

class ChunksOnAFakeCard : public ::testing::Test {
 protected:
  static constexpr Codec codec = Codec::lz4_block;
  const Device gpu = Device::cuda();
  const FakeCard card;
  const std::vector<Block> raws = many(6, 200);
  const OwnedStream stream = make_stream(*card.gpu());
};

TEST_F(ChunksOnAFakeCard, ANamedDeviceMustReachEveryChunk) {
  Placed on_gpu(gpu, codec, raws);
  const Placed on_cpu(Device::cpu(), codec, raws);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "which the CPU cannot address",
                         [&] { on_gpu.encodes({Device::cpu()}); }));
  on_gpu.chunks[4].output = on_cpu.chunks[4].output;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the output of chunk 4 is in pageable host memory",
                         [&] { on_gpu.encodes({gpu}); }));
  on_gpu.chunks[2].input = {on_gpu.chunks[2].input.data(), raws[2].size() + 1};
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the input of chunk 2 ends beyond",
                         [&] { on_gpu.encodes({}); }));
}

TEST_F(ChunksOnAFakeCard, TheScratchLimitIsMetInWaves) {
  u64 coders_with_scratch = 0;
  for (const ByteCodec& each : all_byte_codecs()) {
    const u64 one = scratch_for(each.encoder, raws[0].size());
    if (one == 0) continue;
    ++coders_with_scratch;
    const Placed placed(gpu, each.id, raws);
    const auto allocator = std::make_shared<CountingAllocator>(card.gpu());
    const u64 launches = card->counters.launches;
    EXPECT_TRUE(placed.encodes({.device = gpu, .scratch_limit = 3 * one - 1, .allocator = allocator}))
        << each.name;
    EXPECT_EQ(card->counters.launches - launches, 3U);
    EXPECT_EQ(allocator->peak, 2 * one);
    EXPECT_EQ(allocator->held, 0U);
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "one chunk needs",
                           [&] { placed.encodes({.device = gpu, .scratch_limit = one - 1}); }));
  }
  EXPECT_GT(coders_with_scratch, 0U);
}

TEST_F(ChunksOnAFakeCard, TheWorkIsOnlyQueuedAndKeepsItsStreamsOrder) {
  const Placed placed(gpu, codec, raws);
  auto* first = const_cast<std::byte*>(placed.chunks[0].input.data());
  std::fill_n(first, raws[0].size(), std::byte{0});
  card->laziness = ~u64{0};
  card->launch(stream.get(), [&] { std::memcpy(first, raws[0].data(), raws[0].size()); });
  const ChunkResults results = encode_chunks(codec, placed.chunks, {gpu, stream.get()});
  EXPECT_FALSE(results.is_done());
  EXPECT_TRUE(placed.are_encoded(results.wait()));
  EXPECT_TRUE(results.is_done());
  EXPECT_EQ(card->counters.launch_streams, std::set{stream.get()});

  bool has_run = false;
  card->launch(stream.get(), [&] { has_run = true; });
  encode_chunks(codec, placed.chunks, {gpu, stream.get()});
  EXPECT_TRUE(has_run) << "a result that is dropped waits";
}

TEST_F(ChunksOnAFakeCard, EitherSideWaitsForTheStreamOverPinnedMemory) {
  const u64 size = raws[0].size();
  const u64 bound = encoded_bound(codec, size);
  card->laziness = ~u64{0};
  for (const Device device : {Device::cpu(), gpu, Device{}}) {
    const Memory pinned = card->allocate_pinned(size + bound);
    auto* bytes = reinterpret_cast<std::byte*>(pinned.get());
    card->launch(stream.get(), [&] { std::memcpy(bytes, raws[0].data(), size); });
    const ByteChunk chunk{{bytes, size}, {bytes + size, bound}};
    const ChunkResults results = encode_chunks(codec, {&chunk, 1}, {device, stream.get()});
    const Block encoded(pinned.get() + size, pinned.get() + size + results.wait()[0].size);
    EXPECT_TRUE(are(decoded_on(Device::cpu(), codec, {{encoded, size}}), {raws[0]}));
  }
}

TEST_F(ChunksOnAFakeCard, BuffersInOneBlockAreStillCheckedOneByOne) {
  const PlacedBytes block(gpu, Block(300));
  const auto at = [&](u64 start, u64 size) { return block.span().subspan(start, size); };
  const auto map = [](const std::vector<ByteChunk>& chunks) { return [=] { batches::MemoryMap{chunks}; }; };
  EXPECT_FALSE(error_of(map({{at(0, 9), at(100, 100)}, {at(5, 9), at(200, 100)}})));
  EXPECT_FALSE(error_of(map({{at(0, 9), at(100, 50)}, {at(150, 9), at(200, 100)}})));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "overlap",
                         map({{at(0, 9), at(100, 101)}, {at(9, 9), at(200, 100)}})));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "overlap",
                         map({{at(0, 9), at(100, 100)}, {at(92, 9), at(200, 100)}})));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "ends beyond",
                         map({{at(0, 9), at(100, 100)}, {at(9, 9), {at(200, 1).data(), 101}}})));
}

TEST_F(ChunksOnAFakeCard, AutomaticTakesTheSideThatShouldFinishFirst) {
  const auto runs_on_gpu = [&](Device holder, u64 count, u64 size, CodecOptions options = {}) {
    const u64 bound = encoded_bound(Codec::deflate, size);
    const PlacedBytes input(holder, Block(count * size));
    const PlacedBytes output(holder, count * bound);
    std::vector<ByteChunk> chunks;
    chunks.reserve(count);
    for (u64 k = 0; k < count; ++k)
      chunks.push_back({input.span().subspan(k * size, size), output.span().subspan(k * bound, bound)});
    bool is_launched = false;
    card->on_launch = [&](Grid) { return !(is_launched = true); };
    options.threads = 1;
    encode_chunks(Codec::deflate, chunks, options);
    return is_launched;
  };
  EXPECT_FALSE(runs_on_gpu(Device::cpu(), 100, 4096)) << "it would have to load its kernel";
  EXPECT_TRUE(runs_on_gpu(gpu, 100, 4096));
  EXPECT_TRUE(runs_on_gpu(Device::cpu(), 100, 4096));
  EXPECT_FALSE(runs_on_gpu(Device::cpu(), 100, 4096, {.scratch_limit = 4096}));
  EXPECT_FALSE(runs_on_gpu(Device::cpu(), 1, 100));
  EXPECT_FALSE(runs_on_gpu(gpu, 1, 65536));
  EXPECT_TRUE(runs_on_gpu(gpu, 1, 409600)) << "its blocks share a long chunk";
  EXPECT_FALSE(runs_on_gpu(gpu, 1, 409600, {.scratch_limit = 40000})) << "it has room for one block";
  EXPECT_FALSE(runs_on_gpu(gpu, 100, 4096, {.level = 1}));
  card->memory_cap = card->counters.device_bytes;
  EXPECT_FALSE(runs_on_gpu(Device::cpu(), 100, 4096)) << "the GPU is full";
}

TEST_F(ChunksOnAFakeCard, ChunksAreStagedEitherWayWithinTheLimit) {
  const auto allocator = std::make_shared<CountingAllocator>(card.gpu());
  const batches::Task task{byte_codec(codec),
                           Coding::encode,
                           {.stream = stream.get(), .scratch_limit = 2000, .allocator = allocator}};
  for (const auto& [side, holder] : {std::pair(gpu, Device::cpu()), std::pair(Device::cpu(), gpu)}) {
    Placed placed(holder, codec, raws);
    const PlacedBytes at_hand(side, raws[3]);
    placed.chunks[3].input = at_hand.span();
    const batches::MemoryMap map(placed.chunks);
    EXPECT_TRUE(placed.are_encoded(batches::Side(side, map, task.options).code_staged(task, placed.chunks)));
  }
  EXPECT_EQ(card->counters.launches, 3U);
  EXPECT_LE(allocator->peak, 1000U);
}

TEST_F(ChunksOnAFakeCard, ChunksTooLargeForAKernelGoThroughTheCpu) {
  const std::vector<Block> mixed{wordy_bytes(100, 1), noisy_bytes(3000, 2), Block(3000, 3),
                                 wordy_bytes(200, 4)};
  const std::vector<Coded> encoded = encoded_on(Device::cpu(), codec, to_encode(codec, mixed));
  std::deque<PlacedBytes> buffers;
  std::vector<ByteChunk> chunks;
  chunks.reserve(encoded.size());
  for (const Coded& coded : encoded)
    chunks.push_back(
        {buffers.emplace_back(gpu, coded.bytes).span(), buffers.emplace_back(gpu, u64{3000}).span()});
  const auto pending = batches::code_batch({byte_codec(codec), Coding::decode, {gpu}, 1000}, chunks);
  for (u64 k = 0; k < mixed.size(); ++k)
    EXPECT_EQ(PlacedBytes::read_from(gpu, chunks[k].output.first(pending->wait()[k].size)), mixed[k]) << k;
  EXPECT_EQ(card->counters.launches, 1U);
}

TEST_F(ChunksOnAFakeCard, AnyCallMayFail) {
  const Placed placed(gpu, Codec::zstd, many(2, 50));
  const u64 held = card->counters.device_bytes;
  const u64 one = scratch_for(byte_codec(Codec::zstd).encoder, 50);
  for (const Device device : {gpu, Device{}}) {
    EXPECT_GT(fail_each_call(*card.gpu(),
                             [&] {
                               const ChunkResults results = encode_chunks(
                                   Codec::zstd, placed.chunks,
                                   {.device = device, .stream = stream.get(), .scratch_limit = one});
                               results.wait();
                             }),
              2U);
    EXPECT_EQ(card->counters.device_bytes, held);
    EXPECT_EQ(card->counters.open_events, 0);
    EXPECT_TRUE(placed.encodes({device}));
  }
}

}  // namespace
}  // namespace zipflow::testing::batched
