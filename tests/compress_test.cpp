// The public calls on buffers: round trips, sizes, scratch, and mistakes that a caller can make.
#include <thread>

#include "runtime/loader.hpp"
#include "support/compression.hpp"

namespace zipflow::testing {
namespace {

using CompressBuffers = BackendTest;
ZIPFLOW_ON_EVERY_BACKEND(CompressBuffers);

Block pattern_bytes(std::string_view name, u64 size, u32 width = 8) {
  Block bytes = block_of(number_pattern(name).values(divide_up(size, width), width == 8 ? 64 : 32), width);
  bytes.resize(size);
  return bytes;
}

// The device and the CPU each read what the device wrote.
Verdict survives_compression(Device device, const Block& raw, unsigned width = 0) {
  const Block compressed = compressed_on(device, raw, width);
  if (decompressed_on(device, compressed) != raw) return Verdict(false) << "the device read other bytes";
  return Verdict(device == Device::cpu() || decompressed_on(Device::cpu(), compressed) == raw)
         << "the CPU read other bytes";
}

TEST_P(CompressBuffers, KeepEveryShortLength) {
  for (u64 size = 0; size <= 70; ++size)
    ASSERT_TRUE(survives_compression(device(), pattern_bytes("noise", size))) << size;
}

TEST_P(CompressBuffers, KeepLengthsAroundATileAStreamAndASegment) {
  for (const u32 width : {1, 2, 4, 8}) {
    for (const u64 edge : {tile_size * width, 4 * tile_size * width, frames::segment_bytes}) {
      if (edge > by_backend(width == 8 ? mebibyte : 64 * kibibyte, tile_size * width, mebibyte)) continue;
      for (const u64 size : {edge - 1, edge, edge + 1, edge + 8})
        ASSERT_TRUE(survives_compression(device(), shrinkable_bytes(size, width), width))
            << width << " " << size;
    }
  }
}

TEST_P(CompressBuffers, KeepEveryPatternAtEveryWidth) {
  const u64 values = by_backend(2 * tile_size + 77, tile_size + 77, 1500 * kibibyte + 77);
  u32 turn = 0;
  for (const NumberPattern& pattern : number_patterns()) {
    for (const u32 width : {1, 2, 4, 8}) {
      if (is_small() && ++turn % 5 != 0) continue;
      const Block raw = pattern_bytes(pattern.name, values * width, width);
      ASSERT_TRUE(survives_compression(device(), raw, width)) << pattern.name << " " << width;
      if (is_small()) continue;
      ASSERT_TRUE(survives_compression(device(), raw)) << pattern.name << " " << width << ", guessed";
      ASSERT_EQ(decompressed_on(device(), compressed_on(Device::cpu(), raw, width)), raw) << pattern.name;
    }
  }
}

TEST_P(CompressBuffers, ReadEveryRecipeThatTheCpuWrites) {
  for (const u8 width : {1, 2, 4, 8}) {
    const Block raw = shrinkable_bytes(by_backend(9200, 2296, 1200000) * width + 3, width);
    for (const frames::Recipe recipe : recipes_of_width(width)) {
      const Block frame = frame_with_recipe(raw, recipe);
      // The deltas of single bytes may take a byte each.
      ASSERT_TRUE(record_in(frame).recipe.method == recipe.method || (width == 1 && recipe.has_deltas()));
      ASSERT_EQ(decompressed_on(device(), frame), raw) << fmt::format(
          "width {}, method {}, filters {}", width, static_cast<u8>(recipe.method), recipe.filters);
    }
  }
}

// A sample may pick any recipe for data that turns out otherwise.
TEST(CompressOnTheCpu, EveryRecipeKeepsEveryPattern) {
  u32 turn = 0;
  for (const NumberPattern& pattern : number_patterns()) {
    for (const u8 width : {1, 2, 4, 8}) {
      const Block raw = pattern_bytes(pattern.name, (tile_size + 8) * width, width);
      for (const frames::Recipe recipe : recipes_of_width(width)) {
        if (++turn % 3 != 0 && test_scale() == 1) continue;
        ASSERT_EQ(decompressed_on(Device::cpu(), frame_with_recipe(raw, recipe)), raw)
            << pattern.name << turn;
      }
    }
  }
}

TEST_P(CompressBuffers, GuessTheWidthAndShrinkWhatTheyShould) {
  struct Case {
    const char* name;
    u32 width;
    double most;
    u64 (*value)(u64 row, u64 noise);
  };
  const Case cases[] = {
      {"one value", 8, 0.01, [](u64, u64) { return golden_ratio; }},
      {"0, 1, 0, 1", 4, 0.05, [](u64 row, u64) { return row % 2; }},
      {"sorted", 8, 0.08, [](u64 row, u64 noise) { return (u64{1} << 50) + 8 * row + noise % 8; }},
      {"runs", 4, 0.1, [](u64 row, u64) { return mix(row / 50); }},
      {"outliers", 4, 0.2, [](u64, u64 noise) { return noise % 128 == 0 ? noise >> 33 : noise >> 60; }},
      {"signed", 2, 0.45, [](u64, u64 noise) { return noise % 64 - 32; }},
      {"skewed", 8, 0.4, [](u64, u64 noise) { return mix(noise) >> (noise % 4 == 0 ? 24 : 56); }},
      {"exponents", 2, 0.75,
       [](u64, u64 noise) { return (noise & 0x807f) | (120 + std::countr_zero(mix(noise))) << 7; }},
  };
  const u64 size = by_backend(128 * kibibyte, 64 * kibibyte, 20 * mebibyte);
  for (const auto& [name, width, most, value] : cases) {
    const Block raw = block_of(values_of(size / width, value), width);
    const Block compressed = compressed_on(device(), raw);
    EXPECT_LT(compressed.size(), most * size) << name;
    EXPECT_EQ(decompressed_on(Device::cpu(), compressed), raw) << name;
  }
}

// Dividing by an even factor turns such a flag into a high bit of the step, which a sample may find cheap.
TEST_P(CompressBuffers, KeepARareFlagBelowACommonFactor) {
  for (const u32 width : {4, 8}) {
    for (const u64 seed : {0, 1, 2}) {
      const auto value = [=](u64, u64 noise) {
        return noise >> 40 << (8 * width - 24) | (noise % 25 == 0 ? 1 : 0);
      };
      EXPECT_TRUE(
          survives_compression(device(), block_of(values_of(2 * tile_size, value, seed), width), width))
          << width << " " << seed;
    }
  }
}

TEST_P(CompressBuffers, StoreNoiseAsItIsWithinTheBound) {
  const u64 size = by_backend(mebibyte + 13, 40 * kibibyte + 13, 64 * mebibyte + 13);
  const Block compressed = compressed_on(device(), pattern_bytes("noise", size));
  EXPECT_EQ(compressed.size(), compress_bound(size));
  EXPECT_LE(compressed.size(), size + 32 * (size / mebibyte) + 128);
  EXPECT_EQ(record_in(compressed).recipe.method, frames::Method::plain);
}

TEST_P(CompressBuffers, StoreNoiseAsItIsWhenTheSampleWasMisled) {
  constexpr u64 tiles = 64;
  Values values = number_pattern("noise").values(tiles * tile_size, 64);
  // Samples look at the middles of halves or thirds.
  for (const u64 twelfths : {2, 3, 6, 9, 10}) {
    for (u64 row = 0; row < tile_size; ++row) {
      if (mix(row) % 7 == 0) values[twelfths * tiles / 12 * tile_size + row] = 0;
    }
  }
  const Block raw = block_of(values, 8);
  const std::shared_ptr<Card> card = card_for(device());
  const PlacedBytes input(device(), raw);
  const PlacedBytes scratch(device(), compress_scratch_size(raw.size()));
  const Memory host =
      card ? card->borrow_pinned(sizeof(frames::Forecast)) : allocate_host(sizeof(frames::Forecast));
  auto* forecast = reinterpret_cast<frames::Forecast*>(host.get());
  (card ? make_gpu_codec(card) : make_cpu_codec(1))
      ->sample({input.bytes(), scratch.bytes().data(), forecast}, 8, nullptr);
  ASSERT_TRUE(forecast->recipe.is_plan());

  const Block compressed = compressed_on(device(), raw, 8);
  EXPECT_EQ(compressed.size(), compress_bound(raw.size()));
  EXPECT_TRUE(decompressed_on(Device::cpu(), compressed) == raw);
}

TEST_P(CompressBuffers, WorkAtAnyAddressInExactlyTheScratchThatTheyAskFor) {
  for (u64 offset = 1; offset <= 16; offset += by_backend(1, 5, 1)) {
    const u32 width = 1 << offset % 4;
    const Block raw = shrinkable_bytes(by_backend(20000, 5000, 3000000) + offset, width);
    const PlacedBytes input(device(), raw, offset);
    const PlacedBytes middle(device(), compress_bound(raw.size()), offset * 3 % 16);
    const PlacedBytes scratch(device(), compress_scratch_size(raw.size(), middle.span().data()));
    const auto compressed = middle.span().first(
        compress(input.span(), middle.span(), {.width = width, .scratch = scratch.span()}));

    constexpr u64 margin = 40;
    Block expected(raw.size() + 2 * margin, 0xee);
    const PlacedBytes output(device(), expected, offset * 7 % 16);
    const PlacedBytes less(device(), decompress_scratch_size(compressed.size(), compressed.data()));
    EXPECT_EQ(decompress(compressed, output.span().subspan(margin), {.scratch = less.span()}), raw.size());
    std::ranges::copy(raw, &expected[margin]);
    ASSERT_EQ(output.read(), expected) << offset;
  }
}

TEST(CompressQueries, AreInProportion) {
  constexpr u64 gibibyte = 1024 * mebibyte;
  EXPECT_EQ(compress_scratch_size(4), 0);
  EXPECT_EQ(compress_bound(0), 80);
  EXPECT_LT(compress_scratch_size(mebibyte), 3 * kibibyte);
  EXPECT_EQ(compress_scratch_size(100 * gibibyte), compress_scratch_size(gibibyte));
  EXPECT_EQ(decompress_scratch_size(100 * gibibyte), 16);
  EXPECT_EQ(compress_bound(5 * gibibyte + 9), 5 * compress_bound(gibibyte) + compress_bound(9));
}

TEST_P(CompressBuffers, SayWhatIsNeededWhenThereIsTooLittleRoom) {
  const Block raw = shrinkable_bytes(20000, 4);
  const PlacedBytes input(device(), raw);
  const PlacedBytes compressed(device(), compressed_on(device(), raw));
  const u64 size = compressed.span().size();
  EXPECT_EQ(compress(input.span(), PlacedBytes(device(), size).span()), size);
  for (const u64 room : {u64{0}, u64{50}, u64{96}, size / 2, size - 1}) {
    EXPECT_TRUE(fails_with(ErrorCode::too_small,
                           fmt::format("up to {} are needed", compress_bound(raw.size())),
                           [&] { compress(input.span(), PlacedBytes(device(), room).span()); }));
  }
  const PlacedBytes output(device(), raw.size() - 1);
  EXPECT_TRUE(fails_with(ErrorCode::too_small, "the output has 19999 bytes, and 20000 are needed",
                         [&] { decompress(compressed.span(), output.span()); }));
  const PlacedBytes scratch(device(), 15);
  EXPECT_TRUE(fails_with(ErrorCode::too_small, "the scratch has 15 bytes, and 16 are needed",
                         [&] { decompress(compressed.span(), input.span(), {.scratch = scratch.span()}); }));
}

TEST_P(CompressBuffers, RefuseMistakes) {
  const PlacedBytes block(device(), Block(8192));
  const auto input = block.span().first(1024);
  const auto output = block.span().subspan(1024, 2048);
  const auto refuses = [](std::string_view words, auto from, auto to, const CompressOptions& options) {
    return fails_with(ErrorCode::invalid_argument, words, [&] { compress(from, to, options); });
  };
  EXPECT_TRUE(refuses("the width is 3", input, output, {.width = 3}));
  EXPECT_TRUE(refuses("the width is 16", input, output, {.width = 16}));
  EXPECT_TRUE(refuses("the input and the output overlap", input, block.span().subspan(1023), {}));
  EXPECT_TRUE(refuses("the scratch overlaps", input, output, {.scratch = block.span().subspan(3056)}));
  EXPECT_TRUE(refuses("not aligned to 16", input, output, {.scratch = block.span().subspan(3080)}));
  if (GetParam() == Backend::cpu) return;
  Packed host(2048);
  EXPECT_TRUE(refuses("the output is in pageable host memory, which cuda:0 cannot address", input,
                      std::span(host), {}));
  EXPECT_TRUE(refuses("the input is in pageable host memory", std::span(host), output, {}));
  EXPECT_TRUE(refuses("the input is in cuda:0's memory, which the CPU cannot address", input, output,
                      {Device::cpu()}));
}

TEST_P(CompressBuffers, ServeManyThreadsAtOnce) {
  std::array<std::jthread, 8> threads;
  for (u64 thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([=, on = device(), rounds = by_backend(20, 2, 200)] {
      const OwnedStream stream = on == Device::cpu() ? nullptr : Card::open(on.index)->borrow_stream();
      for (u64 round = 0; round < rounds; ++round) {
        const Block raw = shrinkable_bytes(1 + mix(thread * rounds + round) % 3000, 1 << thread % 4);
        const PlacedBytes input(on, raw);
        const PlacedBytes middle(on, compress_bound(raw.size()));
        const PlacedBytes output(on, raw.size());
        const CompressOptions options{.stream = stream.get()};
        decompress(middle.span().first(compress(input.span(), middle.span(), options)), output.span(),
                   options);
        ASSERT_EQ(output.read(), raw);
      }
    });
  }
}

TEST(CompressOnTheCpu, WritesTheSameBytesAtAnyThreadCount) {
  Block raw(9 * mebibyte + 5);
  for (u64 segment = 0; segment < 9; ++segment)
    std::ranges::copy(pattern_bytes("noise", 1000 * segment * segment), &raw[segment * mebibyte]);
  const auto written = [&](unsigned threads) {
    Packed output(compress_bound(raw.size()), static_cast<std::byte>(threads));
    output.resize(compress(std::as_bytes(std::span(raw)), output, {.width = 8, .threads = threads}));
    return output;
  };
  const Packed compressed = written(2);
  EXPECT_TRUE(compressed == written(1));
  Block output(raw.size());
  decompress(compressed, std::as_writable_bytes(std::span(output)), {.threads = 3});
  EXPECT_TRUE(output == raw);
}

TEST_P(CompressBuffers, KeepAHugeBuffer) {
  const u64 unit = is_huge() ? mebibyte : 16;
  const u64 size = 4096 * unit + 12345;
  const Block piece = shrinkable_bytes(64 * unit, 8);
  const PlacedBytes input(device(), size);
  const auto for_each_piece = [&](const PlacedBytes& bytes, const auto& action) {
    for (u64 start = 0; start < size; start += piece.size()) {
      Block numbered(piece.begin(), piece.begin() + std::min(piece.size(), size - start));
      store_at(numbered.data(), start);
      action(bytes.span().subspan(start, numbered.size()), numbered);
    }
  };
  for_each_piece(input,
                 [](auto place, const Block& bytes) { PlacedBytes::write_to(device(), place, bytes); });
  const PlacedBytes middle(device(), size / 4, 1);
  const auto compressed = middle.span().first(compress(input.span(), middle.span()));
  ASSERT_EQ(decompressed_size(compressed), size);
  const PlacedBytes output(device(), size);
  decompress(compressed, output.span());
  for_each_piece(output, [](auto place, const Block& bytes) {
    EXPECT_TRUE(PlacedBytes::read_from(device(), place) == bytes);
  });
}

using CompressOnAGpu = BackendTest;
ZIPFLOW_ON_GPUS(CompressOnAGpu);

TEST_P(CompressOnAGpu, WritesToPinnedMemoryWhichEitherDeviceReads) {
  const Block raw = shrinkable_bytes(by_backend(0, 20000, 5000000), 4);
  const PlacedBytes input(device(), raw);
  const Memory pinned = Card::open(0)->allocate_pinned(compress_bound(raw.size()));
  const std::span room(reinterpret_cast<std::byte*>(pinned.get()), compress_bound(raw.size()));
  const auto compressed = room.first(compress(input.span(), room));
  for (const Device reader : {device(), Device::cpu()}) {
    const PlacedBytes output(reader, raw.size());
    decompress(compressed, output.span());
    EXPECT_EQ(output.read(), raw);
  }
}

// The public calls on a fake GPU, at an address that needs staging.
struct StagedRoundTrip {
  const Block raw = shrinkable_bytes(3000, 4);
  const PlacedBytes input{Device::cuda(), raw};
  const PlacedBytes middle{Device::cuda(), compress_bound(raw.size()), 1};
  const PlacedBytes output{Device::cuda(), raw.size()};

  void run(const CompressOptions& options = {}) const {
    decompress(middle.span().first(compress(input.span(), middle.span(), options)), output.span(), options);
  }
};

TEST(CompressOnAFakeGpu, AllocatesAndLoadsNothingWhenGivenScratch) {
  const FakeCard card;
  const StagedRoundTrip trip;
  const PlacedBytes scratch(Device::cuda(),
                            compress_scratch_size(trip.raw.size(), trip.middle.span().data()));
  trip.run();
  const FakeCounters before = card->counters;
  card->memory_cap = before.device_bytes;
  trip.run({.scratch = scratch.span()});
  EXPECT_EQ(trip.output.read(), trip.raw);
  EXPECT_EQ(card->counters.pinned_allocations, before.pinned_allocations);
  EXPECT_EQ(card->counters.compiles, before.compiles);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "compress: ", [&] { trip.run(); }));
}

TEST(CompressOnAFakeGpu, LeaksNothingWhicheverCallFails) {
  const FakeCard card;
  const StagedRoundTrip trip;
  trip.run();
  const u64 held = card->counters.device_bytes;
  u64 call = 1;
  for (;; ++call) {
    card->failing_call = card->counters.calls + call;
    const std::optional<Error> error = error_of([&] { trip.run(); });
    ASSERT_EQ(card->counters.device_bytes, held) << call;
    if (!error) break;
    ASSERT_EQ(error->code(), ErrorCode::device) << error->what();
  }
  card->failing_call = 0;
  EXPECT_GT(call, 10);
  EXPECT_EQ(trip.output.read(), trip.raw);
}

}  // namespace
}  // namespace zipflow::testing
