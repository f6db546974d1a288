// The engine of live transfers, below the Arrow layer: its tiles, its survey, its agenda and its failures.
#include <hwy/targets.h>

#include <thread>

#include "live/agenda.hpp"
#include "live/contention.hpp"
#include "live/tuning.hpp"
#include "runtime/loader.hpp"
#include "support/compression.hpp"
#include "support/live_data.hpp"

namespace zipflow::testing {
namespace {

namespace wire = zf::wire;
using live::ForcedSettings;
using live::Stretch;

constexpr std::array element_widths{1U, 2U, 4U, 8U};

// Returns the payload's bytes.
u64 round_trip_tile(const Block& elements, wire::Plan plan, u64 output_offset = 0) {
  wire::Tile tile{.bytes = static_cast<u32>(elements.size()), .plan = plan};
  const Memory payload = allocate_host(tile.rows() * wire::row_bytes);
  live::encode_tile(elements.data(), 0, tile, payload.get());
  const PlacedBytes out(Device::cpu(), elements.size(), output_offset);
  live::decode_tile(payload.get(), tile, out.bytes().data());
  EXPECT_TRUE(out.read() == elements) << int{plan.width} << " bytes wide, " << int{tile.bits} << " bits";
  return tile.payload_rows() * wire::row_bytes;
}

TEST(LiveTiles, TakeTheBitsOfTheirRangeOnEveryInstructionSet) {
  for (const i64 target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (const u8 width : element_widths) {
      for (u32 bits = 0; bits <= 8 * width; ++bits) {
        const u32 zeros = (8 * width - bits) / 2;
        const Block ranged = ranged_elements(wire::tile_bytes, width, bits, zeros);
        EXPECT_LE(round_trip_tile(ranged, {width, wire::Method::ranged}, bits % 3),
                  wire::tile_bytes / width * (bits + (bits + zeros == 8 * width)) / 8);
        EXPECT_LE(round_trip_tile(summed_by_lane(ranged, width), {width, wire::Method::deltas}, bits % 3),
                  wire::tile_bytes / width * bits / 8 + wire::row_bytes);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(LiveTiles, AreExactForEveryPatternAndNumberOfRows) {
  for (const NumberPattern& pattern : number_patterns()) {
    for (const u8 width : element_widths) {
      for (const u64 rows : {2, 3, 9, 63, 64, 65, 255}) {
        const Block elements =
            elements_of(pattern.values(rows * wire::row_bytes / width, width == 8 ? 64 : 32), width);
        for (const auto method : {wire::Method::plain, wire::Method::ranged, wire::Method::deltas})
          EXPECT_LE(round_trip_tile(elements, {width, method}), elements.size()) << pattern.name;
      }
    }
  }
}

class Live : public BackendTest {
 protected:
  static std::shared_ptr<Card> card() { return card_for(device()); }

  // Up and down again, with buffers that start these many bytes into their blocks. Returns what crossed.
  static std::array<u64, 2> there_and_back(const Block& bytes, u32 width, bool pinned, u64 host_offset = 0,
                                           u64 gpu_offset = 0,
                                           const TransferOptions& options = {.threads = 3}) {
    const HostBytes source(card(), pinned, bytes, host_offset);
    const PlacedBytes there(device(), bytes.size(), gpu_offset);
    const u64 up = upload(card(), {{there.bytes().data(), source.data(), bytes.size(), width}}, options);
    EXPECT_TRUE(there.read() == bytes) << "on the way up";
    EXPECT_TRUE(source.read() == bytes);

    const HostBytes back(card(), pinned, Block(bytes.size(), 0xee), host_offset);
    const u64 down = download(card(), {{back.data(), there.bytes().data(), bytes.size(), width}}, options);
    EXPECT_TRUE(back.read() == bytes) << "on the way down";
    EXPECT_TRUE(there.read() == bytes);
    return {up, down};
  }
};

TEST_P(Live, KernelsAgreeWithTheCpuAtEveryNumberOfBits) {
  const ForcedSettings forced(small_settings({.adapts = false}));
  for (const u32 width : element_widths) {
    const u64 size = by_backend(1, 1, 8) * 4 * kibibyte;
    std::vector<Block> inputs;
    for (u32 bits = 0; bits <= 8 * width; bits += by_backend(1, width == 1 ? 1 : 3, 1)) {
      inputs.push_back(ranged_elements(size, width, bits, (8 * width - bits) / 2));
      inputs.push_back(summed_by_lane(inputs.back(), width));
    }
    for (const Block& input : inputs) there_and_back(input, width, false);
  }
}

TEST_P(Live, MovesEveryLengthAtEveryOffset) {
  const ForcedSettings forced(small_settings({.adapts = false}));
  for (u64 size = 0; size <= 200; size += size < 70 ? 1 : 13)
    there_and_back(ranged_elements(size, 1, 3), 0, false, size % 7, size % 5);
  for (const u32 width : element_widths) {
    for (const u64 size :
         {wire::tile_bytes - 1, wire::tile_bytes + 0, wire::tile_bytes + 1, 2 * wire::tile_bytes + 200}) {
      const Block bytes = summed_by_lane(ranged_elements(size, width, 2), width);
      there_and_back(bytes, width, false, size % 9 * width, size % 3 * width);
      there_and_back(bytes, 0, false, size % 5, size % 4);
    }
  }
}

TEST_P(Live, MovesRandomMixturesUnderAnySettings) {
  for (u64 seed = 0; seed < by_backend(10, 24, 100) * test_scale(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const ForcedSettings forced(
        small_settings({.reads_directly = random.one_in(2), .adapts = !random.one_in(4)}));
    const Block bytes = mixed_bytes(random.below(by_backend(400, 400, 3000) * kibibyte), random);
    const auto offset = [&] { return random.one_in(2) ? 0 : random.below(3) * 4 + random.one_in(4); };
    there_and_back(bytes, random.pick(std::array{0U, 0U, 1U, 2U, 4U, 8U}), random.one_in(2), offset(),
                   offset(), {.threads = static_cast<unsigned>(1 + random.below(5))});
  }
}

TEST_P(Live, AddsToRunsAndMakesThem) {
  const ForcedSettings forced(small_settings());
  for (const u32 width : {4U, 8U}) {
    for (const bool made : {false, true}) {
      Random random(width);
      const Block bytes = mixed_bytes(align_down(150'001, width), random);
      const HostBytes source(card(), true, bytes, width);
      const PlacedBytes there(device(), bytes.size(), width);
      detail::Run run{there.bytes().data(), made ? nullptr : source.data(), bytes.size(), width, u64{0} - 77};
      if (made) {
        run.make = [&](u64 offset, std::span<u8> part) {
          EXPECT_EQ(offset % made_alignment, 0);
          std::memcpy(part.data(), &bytes[offset], part.size());
        };
      }
      upload(card(), {run}, {.threads = 2});
      EXPECT_TRUE(there.read() == added_to_each(bytes, width, run.addend)) << width << made;
    }
  }
}

TEST_P(Live, MovesManySmallRunsThatTouchOrNot) {
  const ForcedSettings forced(small_settings());
  Random random(5);
  const Block bytes = mixed_bytes(300 * kibibyte, random);
  for (const bool pinned : {false, true}) {
    const HostBytes source(card(), pinned, bytes);
    const PlacedBytes there(device(), Block(bytes.size(), 0));
    Block expected(bytes.size(), 0);
    std::vector<detail::Run> runs;
    for (u64 at = 0, size = 0; (size = random.below(random.one_in(3) ? 20'000 : 300)) <= bytes.size() - at;
         at += size) {
      if (random.one_in(5)) continue;
      runs.push_back({there.bytes().data() + at, source.data() + at, size, random.one_in(8) ? 0U : 4U});
      std::copy_n(&bytes[at], size, &expected[at]);
    }
    upload(card(), runs, {.threads = 3});
    EXPECT_TRUE(there.read() == expected);

    const HostBytes back(card(), pinned, Block(bytes.size(), 0));
    for (detail::Run& run : runs)
      run = {back.data() + (run.from - source.data()), run.to, run.bytes, run.width};
    download(card(), runs, {.threads = 3});
    EXPECT_TRUE(back.read() == expected);
  }
}

// Neighbours with one width and one addend are coded as one, wherever they were cut.
TEST_P(Live, AddsToRunsThatTouch) {
  for (u64 seed = 0; seed < 4 * test_scale(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const ForcedSettings forced(small_settings({.reads_directly = random.one_in(2)}));
    const u32 width = random.one_in(2) ? 4 : 8;
    Block bytes = mixed_bytes(200 * kibibyte, random);
    const HostBytes source(card(), random.one_in(2), bytes, random.below(20));
    const PlacedBytes there(device(), bytes.size(), width * random.below(4));
    std::vector<detail::Run> runs;
    for (u64 at = 0, addend = 0; at < bytes.size(); at += runs.back().bytes) {
      if (random.one_in(4)) addend = random.one_in(3) ? 0 : random.next();
      const u64 size = std::min(width * random.below(random.one_in(3) ? 5000 : 40), bytes.size() - at);
      runs.push_back({there.bytes().data() + at, source.data() + at, size, width, addend});
      std::ranges::copy(added_to_each({&bytes[at], &bytes[at] + size}, width, addend), &bytes[at]);
    }
    upload(card(), runs, {.threads = 3});
    EXPECT_TRUE(there.read() == bytes);
  }
}

ZIPFLOW_ON_EVERY_BACKEND(Live);

class LiveOnGpus : public Live {};

TEST_P(LiveOnGpus, SendsFewBytesOfWhatCompressesAndFindsTheWidth) {
  const ForcedSettings forced(small_settings());
  for (const u32 width : {2U, 4U, 8U}) {
    const Block bytes = ranged_elements(256 * kibibyte, width, width);
    for (const u64 crossed : there_and_back(bytes, 0, false)) EXPECT_LT(crossed, bytes.size() / 6) << width;
  }
}

TEST_P(LiveOnGpus, PlansAgainWhenTheDataChanges) {
  const ForcedSettings forced(small_settings());
  constexpr u64 part = 128 * kibibyte;
  Block bytes;
  for (const Block& next : {ranged_elements(part, 8, 8), ranged_elements(part, 8, 64),
                            ranged_elements(part, 2, 2), summed_by_lane(ranged_elements(part, 4, 4, 0), 4)})
    bytes.insert(bytes.end(), next.begin(), next.end());
  // A look at noise is put off by at most three grains.
  const u64 late = 3 * small_settings().grain;
  for (const u64 crossed : there_and_back(bytes, 0, false)) EXPECT_LT(crossed, part + late + 3 * part / 6);
}

TEST_P(LiveOnGpus, CopiesPinnedNoiseAsItIs) {
  const ForcedSettings forced(small_settings());
  const Block noise = ranged_elements(mebibyte, 8, 64);
  for (const u64 crossed : there_and_back(noise, 0, true)) EXPECT_EQ(crossed, noise.size());
}

TEST_P(LiveOnGpus, ServesManyThreadsAtOnce) {
  const ForcedSettings forced(small_settings());
  std::vector<std::jthread> threads(4);
  for (std::size_t seed = 0; seed < threads.size(); ++seed) {
    threads[seed] = std::jthread([seed] {
      Random random(seed);
      there_and_back(mixed_bytes(by_backend(0, 200, 20'000) * kibibyte, random), 0, seed % 2 == 0);
    });
  }
}

TEST_P(LiveOnGpus, TuningChecksEveryChoice) {
  const std::vector<TunedSetting> found =
      live::tune_transfers(card(), by_backend(0, 40, 8000) * kibibyte, {});
  ASSERT_EQ(found.size(), 2);
  for (const TunedSetting& setting : found) {
    EXPECT_GE(setting.candidates, 4);
    EXPECT_EQ(setting.rejected, 0);
    EXPECT_LE(setting.seconds_after, setting.seconds_before);
  }
}

ZIPFLOW_ON_GPUS(LiveOnGpus);

// Compressible and random halves, in pinned memory.
struct LiveRig {
  explicit LiveRig(u64 size = 512 * kibibyte) : bytes(ranged_elements(size, 8, 8)) {
    std::ranges::copy(ranged_elements(size / 2, 8, 64), bytes.begin());
    host.emplace(Card::open(0), true, bytes);
    there.emplace(Device::cuda(), bytes);
  }

  u64 move(bool up, const TransferOptions& options) const {
    u8* const on_gpu = there->bytes().data();
    return up ? upload(Card::open(0), {{on_gpu, host->data(), bytes.size(), 8}}, options)
              : download(Card::open(0), {{host->data(), on_gpu, bytes.size(), 8}}, options);
  }

  testing::Verdict is_as_it_was() const {
    if (fake->counters.device_bytes != bytes.size() || fake->counters.open_events != 0)
      return ::testing::AssertionFailure() << "something was not freed";
    return ::testing::AssertionResult(host->read() == bytes && there->read() == bytes);
  }

  FakeCard fake;
  Block bytes;
  std::optional<HostBytes> host;
  std::optional<PlacedBytes> there;
};

TEST(LiveAdaptation, LaunchesNothingForNoise) {
  const ForcedSettings forced(small_settings());
  LiveRig rig;
  upload(Card::open(0), {{rig.there->bytes().data(), rig.host->data(), rig.bytes.size() / 2}}, {});
  EXPECT_EQ(rig.fake->counters.launches, 0);
  EXPECT_EQ(rig.fake->counters.pinned_allocations, 1);
}

TEST(LiveAdaptation, SendsMoreAsItIsWhenTheLinkIsFasterThanTheCpu) {
  const ForcedSettings forced(small_settings());
  for (const bool up : {true, false}) {
    LiveRig rig(2 * mebibyte);
    const auto crossed = [&](u64 laziness) {
      rig.fake->laziness = laziness;
      return rig.move(up, {.threads = 1});
    };
    EXPECT_LT(crossed(1'000'000), rig.bytes.size() * 7 / 10);
    EXPECT_GT(crossed(1), rig.bytes.size() * 8 / 10);
    EXPECT_TRUE(rig.is_as_it_was());
  }
}

TEST(LiveAdaptation, CopiesShortTransfersAfterAThreadHasLostItsCore) {
  live::Settings settings = small_settings();
  settings.heeds_contention = true;
  const ForcedSettings forced(settings);
  LiveRig rig;
  rig.fake->laziness = 1'000'000;
  // The finding lapses, so a run counts only if it still holds afterwards.
  for (u64 crossed = 0; crossed == 0;) {
    live::Contention().watch([] { std::this_thread::sleep_for(std::chrono::milliseconds(16)); });
    crossed = rig.move(true, {});
    if (!live::Contention::is_high()) crossed = 0;
    EXPECT_TRUE(crossed == 0 || crossed == rig.bytes.size()) << crossed;
  }
  EXPECT_TRUE(rig.is_as_it_was());
}

TEST(LiveAgenda, GivesTheCpuWhatShrinksAndCopiesTheRest) {
  const std::vector<detail::Run> runs{{.bytes = 4096}};
  live::Agenda agenda(runs, 1024);
  std::vector<Stretch> cells = agenda.take_cells(32);
  ASSERT_EQ(cells.size(), 4);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    cells[i].share = std::array{0.5F, 1.0F, 0.1F, 0.7F}[i];
    cells[i].copyable = true;
  }
  agenda.add(cells);
  EXPECT_EQ(agenda.take_to_code(1024, true).value_or(Stretch{}).offset, 2048);
  EXPECT_EQ(agenda.take_to_copy(256).value_or(Stretch{}).offset, 1024 + 768);
  EXPECT_EQ(agenda.take_to_code(1024, false).value_or(Stretch{.offset = 1}).offset, 0);
  EXPECT_EQ(agenda.take_to_code(1024, false).value_or(Stretch{}).offset, 3072);
  EXPECT_FALSE(agenda.needs_cpu());
  EXPECT_FALSE(agenda.take_to_code(1024, true));
  EXPECT_EQ(agenda.bytes_left(), 768);
}

TEST(LiveAgenda, FeedsAHungryLinkWithWhatShrinksLeastIfNothingCanBeCopied) {
  const std::vector<detail::Run> runs{{.bytes = 2048}};
  live::Agenda agenda(runs, 1024);
  std::vector<Stretch> cells = agenda.take_cells(32);
  cells[0].share = 0.1F;
  agenda.add(cells);
  EXPECT_FALSE(agenda.take_to_copy(1024));
  EXPECT_EQ(agenda.take_to_code(64, true).value_or(Stretch{}).offset, 1024);
  EXPECT_EQ(agenda.take_to_code(64, false).value_or(Stretch{.offset = 1}).offset, 0);
}

// Both sides hold the same bytes, so a write that strays or comes late shows.
TEST(LiveFailures, AnyCallMayFail) {
  for (const bool up : {true, false}) {
    const ForcedSettings forced(small_settings({.reads_directly = false}));
    LiveRig rig(256 * kibibyte);
    for (u64 call = 1;; ++call) {
      rig.fake->failing_call = rig.fake->counters.calls + call;
      const std::optional<Error> error = error_of([&] { rig.move(up, {.threads = 3}); });
      const bool reached = rig.fake->counters.calls >= std::exchange(rig.fake->failing_call, 0);
      ASSERT_TRUE(rig.is_as_it_was()) << call;
      EXPECT_TRUE(!error || error->code() == ErrorCode::device);
      if (reached) continue;
      EXPECT_FALSE(error);
      EXPECT_GT(call, 10);
      break;
    }
  }
}

TEST(LiveFailures, AStopOrAnErrorMidwayEndsEveryThread) {
  const ForcedSettings forced(small_settings());
  for (const bool stops : {true, false}) {
    LiveRig rig;
    std::stop_source stop;
    std::atomic<u64> made = 0;
    const detail::Run run{.to = rig.there->bytes().data(),
                          .bytes = rig.bytes.size(),
                          .width = 8,
                          .make = [&](u64 offset, std::span<u8> part) {
                            std::memcpy(part.data(), &rig.bytes[offset], part.size());
                            made += part.size();
                            if (made < rig.bytes.size() / 3) return;
                            if (!stops) fail(ErrorCode::io, "the source broke");
                            stop.request_stop();
                          }};
    EXPECT_TRUE(fails_with(stops ? ErrorCode::cancelled : ErrorCode::io, stops ? "cancelled" : "broke",
                           [&] { upload(Card::open(0), {run}, {.threads = 3, .stop = stop.get_token()}); }));
    EXPECT_LT(made, rig.bytes.size() * 2 / 3);
    EXPECT_TRUE(rig.is_as_it_was());
  }
}

TEST(LiveTuning, UsesWhatWasKeptOnlyIfItIsAChoice) {
  const FakeCard fake;
  Card& card = *Card::open(0);
  card.tuned().keep("to_device", {4 * mebibyte, 0});
  card.tuned().keep("to_host", {3, 1});
  EXPECT_EQ(live::settings_for(card, true).piece_bytes, 4 * mebibyte);
  EXPECT_FALSE(live::settings_for(card, true).reads_directly);
  EXPECT_EQ(live::settings_for(card, false).piece_bytes, live::Settings{}.piece_bytes);
}

TEST(LiveOrder, WaitsForWhatTheStreamStillWrites) {
  const ForcedSettings forced(small_settings({.adapts = false}));
  LiveRig rig;
  rig.fake->laziness = 1'000'000;
  const HostBytes late(Card::open(0), true, Block(rig.bytes.size(), 0));
  const OwnedStream stream = make_stream(*rig.fake.gpu());
  rig.fake->copy(late.data(), rig.host->data(), rig.bytes.size(), stream.get());
  rig.fake->clear(rig.there->bytes().data(), rig.bytes.size(), stream.get());
  upload(Card::open(0), {{rig.there->bytes().data(), late.data(), rig.bytes.size()}},
         {.stream = stream.get()});
  EXPECT_TRUE(rig.is_as_it_was());
}

// Any thread may queue the work, and `cudaStreamPerThread` names another stream on each.
TEST(LiveOrder, QueuesNothingOnTheCallersStream) {
  const ForcedSettings forced(small_settings());
  for (const bool up : {true, false}) {
    LiveRig rig;
    const OwnedStream stream = make_stream(*rig.fake.gpu());
    const u64 copied = rig.fake->counters.copied_bytes;
    rig.move(up, {.stream = stream.get(), .threads = 3});
    EXPECT_GT(rig.fake->counters.copied_bytes, copied);
    EXPECT_FALSE(rig.fake->counters.copy_streams.contains(stream.get()));
    EXPECT_FALSE(rig.fake->counters.launch_streams.contains(stream.get()));
    EXPECT_TRUE(rig.is_as_it_was());
  }
}

}  // namespace
}  // namespace zipflow::testing
