// The tuner on the fake device, whose clock follows a model of what each schedule costs.
#include <cmath>
#include <future>

#include "device/race.hpp"
#include "runtime/loader.hpp"
#include "runtime/tuner/full_pass.hpp"
#include "runtime/tuner/search.hpp"
#include "support/counting_allocator.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

constexpr u64 tuned_group_rows = 2 * tile_size;
constexpr u64 tuned_groups = 8;
constexpr u64 tuned_column_bytes = tuned_groups * tuned_group_rows * sizeof(u64);
constexpr u32 usual_threads = 256;
constexpr PassSizes small_pass{.sample = {tuned_group_rows, 2}};

Sample sample_to_tune(const Texts& plans) {
  Sample sample;
  sample.options.row_group_rows = tuned_group_rows;
  for (const std::string& plan : plans)
    sample.add(
        numbers(plan, "l",
                values_of(tuned_groups * tuned_group_rows, [](u64, u64 noise) { return noise % 200; })),
        plan);
  return sample;
}

// Blocks of 128 threads are the fastest, and each doubling or halving costs a fifth.
double seconds_by_threads(const FakeLaunch& launch) {
  return 1e-4 * (1 + std::abs(std::log2(launch.grid.threads / 128.0)) / 5);
}

// Every other knob has a best value too.
double seconds_by_every_knob(const FakeLaunch& launch) {
  double seconds = seconds_by_threads(launch) * (launch.shared_percent == 70 ? 0.9 : 1);
  for (const char* text : {"scan_values = 4;", "store_units = 1;", "turn < 2;", "ZF_KERNEL_OF(8)"})
    seconds *= launch.source.find(text) != std::string_view::npos ? 0.9 : 1;
  return seconds;
}

// A card on which that table is large work. Each one is a new process, as far as the tuner can tell.
class TunedCard : public FakeCard {
 public:
  explicit TunedCard(const std::filesystem::path& folder = {}, bool runs_kernels = false)
      : FakeCard(1, runs_kernels ? ZIPFLOW_EMULATOR_CACHE : "", folder) {
    gpu()->costs = {.kernel_seconds = seconds_by_threads, .runs_kernels = runs_kernels};
    card->large_work_bytes = tuned_column_bytes / 2;
    card->piece_sizes = {4 * kibibyte, 16 * kibibyte};
  }

  // Of the last kernel of a load that does no tuning.
  u32 threads_for(const Table& table) const {
    u32 threads = 0;
    const auto outer =
        std::exchange(gpu()->on_launch, [&](Grid grid) { return (threads = grid.threads) != 0; });
    table.load({.tune = false});
    gpu()->on_launch = outer;
    return threads;
  }

  // Whether the load times anything.
  bool tunes(const std::function<void()>& load) const {
    const u64 before = gpu()->counters.timings;
    load();
    return gpu()->counters.timings != before;
  }
  bool tunes(const Table& table, const LoadOptions& options = {}) const {
    return tunes([&] { table.load(options); });
  }

  std::shared_ptr<Card> card = Card::open(0);
};

class Tuner : public ::testing::Test {
 protected:
  static TuneReport full_pass(const Table& tuned, LoadOptions options = {}) {
    options.device = Device::cuda();
    return run_full_pass({&table_source(tuned), 1}, options, small_pass);
  }

  const ScheduledKernel& generic() const {
    Graph graph;
    lower_part(sketch_work(table_source(table)->footer(), select(table_source(table)->footer(), {}))
                   .tasks[0]
                   .parts[0],
               graph);
    return *generate(graph.shape())->generic[0];
  }

  const Sample sample = sample_to_tune({"bitpack"});
  const Table table = open_packed(pack_sample(sample));
  TemporaryFolder folder;
};

TEST_F(Tuner, ALargeLoadTunesItsKernelsOnceForEveryProcess) {
  {
    const TunedCard card(folder.path(), true);
    EXPECT_EQ(card.threads_for(table), usual_threads);
    for (const bool is_first : {true, false})
      EXPECT_EQ(card.tunes([&] { EXPECT_TRUE(has_rows(read_batch(table.load()), {sample.table})); }),
                is_first);
    EXPECT_EQ(card.threads_for(table), 128U);
  }
  const TunedCard later(folder.path());
  EXPECT_FALSE(later.tunes(table));
  EXPECT_EQ(later.threads_for(table), 128U);
}

TEST_F(Tuner, ResultsAreForOneKindOfCardAndDriver) {
  EXPECT_TRUE(TunedCard(folder.path()).tunes(table));
  const TunedCard other(folder.path());
  other->identity = "another driver";
  EXPECT_EQ(other.threads_for(table), usual_threads);
}

TEST_F(Tuner, SmallWorkIsNotTunedAndLargeWorkNeedNotBe) {
  const TunedCard card;
  EXPECT_FALSE(card.tunes(table, {.row_groups = {{0, 1}}}));
  EXPECT_FALSE(card.tunes(table, {.tune = false}));
  setenv("ZIPFLOW_TUNE", "0", 1);
  EXPECT_FALSE(card.tunes(table));
  unsetenv("ZIPFLOW_TUNE");
  // Batches add up.
  EXPECT_TRUE(card.tunes([&] {
    for (BatchReader reader = table.batches(); reader.next();) {
    }
  }));
  EXPECT_EQ(card.threads_for(table), 128U);
}

TEST_F(Tuner, ALightPassCompilesInProportionToTheWorkAndToTheThreads) {
  const Table wide =
      open_packed(pack_sample(sample_to_tune({"bitpack", "for(bitpack)", "delta(bitpack)", "radix"})));
  const auto candidates = [&](u64 large_work_bytes, unsigned threads) {
    const TunedCard card;
    card.card->large_work_bytes = large_work_bytes;
    wide.load({.tune = false});
    const u64 defaults_and_digest = card->counters.compiles + 1;
    wide.load({.threads = threads});
    EXPECT_FALSE(card.tunes(wide));
    return card->counters.compiles - defaults_and_digest;
  };
  EXPECT_EQ(candidates(4 * tuned_column_bytes, 8), 4U);
  EXPECT_EQ(candidates(2 * tuned_column_bytes, 8), 8U);
  EXPECT_EQ(candidates(2 * tuned_column_bytes, 1), 2U);
}

TEST_F(Tuner, ACandidateThatWritesNothingOrCannotRunIsDropped) {
  for (const bool refuses : {false, true}) {
    const TunedCard card({}, true);
    card->on_launch = [&](Grid grid) {
      if (refuses && grid.threads == 128) fail(ErrorCode::device, "too many resources");
      return grid.threads != 128;
    };
    // The next best, so that the others are seen to have had their turns.
    card->costs->kernel_seconds = [](const FakeLaunch& launch) {
      return seconds_by_threads(launch) * (launch.grid.threads == 512 ? 0.8 : 1);
    };
    EXPECT_TRUE(has_rows(read_batch(table.load()), {sample.table}));
    EXPECT_EQ(card.threads_for(table), 512U);
  }
}

TEST_F(Tuner, ABadCandidateCostsOnlyItsOwnKernel) {
  const Table two = open_packed(pack_sample(sample_to_tune({"bitpack", "for(bitpack)"})));
  const TunedCard card({}, true);
  card->on_launch = [](Grid grid) { return grid.threads != 512; };
  const LoadOptions options;
  Rehearsal rehearsal(table_source(two), select(table_source(two)->footer(), {.row_groups = {{0}}}), options);
  const auto with = [&](u32 kernel, u32 threads) {
    return pick_schedule(rehearsal.kernels()[kernel].generic->shape, {}, {threads});
  };
  const Timings timings = rehearsal.time({{with(0, 512)}, {with(1, 128)}}, 1);
  EXPECT_EQ(timings[0].at(with(0, 512)), rejected_time);
  EXPECT_NEAR(timings[1].at(with(1, 128)), 1e-4, 1e-8);
}

TEST_F(Tuner, ADigestSeesAnyByteAndPoisonsThemAll) {
  const FakeCard fake;
  const std::shared_ptr<Card> card = Card::open(0);
  constexpr std::size_t size = 19;
  const auto digest_of = [&](Block bytes) {
    const Digest digest(*card, {bytes}, output_memory(card, {}), nullptr);
    digest.queue();
    fake->finish_stream(nullptr);
    EXPECT_EQ(std::ranges::count(bytes, 0xd7), size);
    return digest.value();
  };
  std::set<u64> digests{digest_of(Block(size)), digest_of(Block(size))};
  for (std::size_t i = 0; i < size; ++i) {
    Block bytes(size);
    bytes[i] = 0x80;
    digests.insert(digest_of(bytes));
  }
  EXPECT_EQ(digests.size(), 1 + size);
}

TEST_F(Tuner, NoFailureWithinALightPassFailsTheLoadOrLeaks) {
  const auto calls_of = [&](bool tune, u64 failing_call) {
    const TunedCard card;
    card->failing_call = failing_call;
    EXPECT_EQ(table.load({.threads = 1, .tune = tune}).rows(), sample.table.length);
    EXPECT_EQ(card->counters.device_bytes, 0U) << failing_call;
    EXPECT_EQ(card->counters.open_events, 0) << failing_call;
    return card->counters.calls;
  };
  for (u64 call = calls_of(false, 0) + 1, last = calls_of(true, 0); call <= last; ++call)
    calls_of(true, call);
}

TEST_F(Tuner, ALightPassKeepsToTheCallersAllocatorStreamAndLimit) {
  for (const auto& [limit, has_room] :
       {std::pair{tuned_column_bytes * 11 / 10, false}, {tuned_column_bytes * 14 / 10, true}}) {
    const TunedCard card;
    const auto allocator = std::make_shared<CountingAllocator>(card.gpu());
    const OwnedStream stream = make_stream(*card.gpu());
    EXPECT_EQ(card.tunes(table, {.memory_limit = limit, .stream = stream.get(), .allocator = allocator}),
              has_room);
    EXPECT_LE(allocator->peak, limit);
    EXPECT_EQ(card->counters.peak_device_bytes, allocator->peak);
    EXPECT_EQ(allocator->streams, std::set{stream.get()});
    EXPECT_FALSE(card->counters.launch_streams.contains(nullptr));
  }
}

TEST_F(Tuner, AnAllocatorThatHasNoMoreCostsOnlyThePass) {
  const TunedCard card;
  const auto allocator = std::make_shared<CountingAllocator>(card.gpu());
  table.load({.allocator = allocator, .tune = false});
  allocator->refused_call = 2 * allocator->calls + 1;
  EXPECT_FALSE(card.tunes(table, {.allocator = allocator}));
  EXPECT_EQ(allocator->calls, allocator->refused_call);
  EXPECT_EQ(allocator->held, 0U);
}

TEST_F(Tuner, APassCanBeCancelled) {
  for (const bool is_full : {false, true}) {
    const TunedCard card(folder.path());
    const std::stop_source stop;
    card->on_launch = [&](Grid grid) { return grid.threads == usual_threads || stop.request_stop(); };
    const LoadOptions options{.stop = stop.get_token()};
    EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled",
                           [&] { is_full ? void(full_pass(table, options)) : void(table.load(options)); }));
    EXPECT_EQ(card->counters.device_bytes, 0U);
    EXPECT_TRUE(folder.names().empty());
  }
}

TEST_F(Tuner, ManyThreadsLoadWhileOneTunes) {
  const TunedCard card({}, true);
  std::vector<std::future<Data>> loads(4);
  for (auto& load : loads) load = std::async(std::launch::async, [&] { return read_batch(table.load()); });
  for (auto& load : loads) EXPECT_TRUE(has_rows(load.get(), {sample.table}));
  EXPECT_FALSE(card.tunes(table));
}

TEST_F(Tuner, TheFullPassFindsWhatAnExhaustiveSearchDoesWithFewerCandidates) {
  const Table patterns = open_packed(pack_sample(sample_to_tune({"bitpack", "delta(bitpack)", "huffman"})));
  const TunedCard card;
  card->costs->kernel_seconds = seconds_by_every_knob;
  const std::vector<TunedSetting> tuned = full_pass(patterns).settings;

  const LoadOptions options;
  Rehearsal rehearsal(table_source(patterns), select(table_source(patterns)->footer(), {}), options);
  ScheduleSearch search(rehearsal, [](const KernelUse&) { return true; });
  search.exhaust();
  std::set<std::string> kinds;
  for (const ScheduleSearch::Result& best : search.decide()) {
    const auto found = std::ranges::find(tuned, best.setting.subject, &TunedSetting::subject);
    ASSERT_NE(found, tuned.end()) << best.setting.subject;
    EXPECT_EQ(found->after, best.setting.after);
    EXPECT_LT(found->seconds_after, 0.8 * found->seconds_before);
    EXPECT_LT(found->candidates, best.setting.candidates);
    EXPECT_TRUE(card.card->schedules().find(*rehearsal.kernels()[best.kernel].generic).kernel->schedule ==
                best.schedule);
    kinds.insert(found->kind);
  }
  EXPECT_EQ(kinds, (std::set<std::string>{"grouped", "parallel", "serial"}));

  const u64 compiles = card->counters.compiles;
  EXPECT_FALSE(card.tunes(patterns));
  EXPECT_EQ(card->counters.compiles, compiles);
}

TEST_F(Tuner, WithNoTableEveryPatternIsTuned) {
  const TunedCard card;
  card->on_compile = [](const std::string& source) {
    if (source.find("block_threads = 32;") != std::string::npos) fail(ErrorCode::device, "no such luck");
  };
  std::set<std::string> kinds;
  std::size_t rejected = 0;
  for (const TunedSetting& setting : run_full_pass({}, {.device = Device::cuda()}, small_pass).settings) {
    kinds.insert(setting.kind);
    rejected += setting.rejected;
  }
  EXPECT_EQ(kinds, (std::set<std::string>{"grouped", "parallel", "pipeline", "serial"}));
  EXPECT_GT(rejected, 0U);
}

TEST_F(Tuner, ASelectionOfNothingLeavesThePipelinesToTune) {
  const TunedCard card;
  EXPECT_EQ(full_pass(table, {.row_groups = std::vector<std::size_t>()}).settings.at(0).kind, "pipeline");
  EXPECT_EQ(full_pass(table, {.columns = Texts()}).settings.at(0).kind, "pipeline");
}

TEST_F(Tuner, APassThatRunsOutOfTimeKeepsTheDefaults) {
  const TunedCard card;
  PassSizes hurried = small_pass;
  hurried.search_time = std::chrono::seconds(-1);
  EXPECT_EQ(
      run_full_pass({&table_source(table), 1}, {.device = Device::cuda()}, hurried).settings[0].candidates,
      1U);
  EXPECT_EQ(card.threads_for(table), usual_threads);
}

TEST_F(Tuner, ThePipelineAndTheSpeedsFollowTheLink) {
  for (const double link : {1e7, 1e14}) {
    const bool is_slow = link < 1e9;
    {
      const TunedCard card(folder.path());
      card->costs = {[](const FakeLaunch& launch) { return 1e-7 * launch.grid.rows; }, link, false};
      const TuneReport report = full_pass(table);
      EXPECT_EQ(std::ranges::find(report.settings, loads_over_the_link.key, &TunedSetting::subject)->after ==
                    "direct reads",
                is_slow);
      EXPECT_EQ(report.folder, folder.path());
    }
    const TunedCard later(folder.path());
    const Table pinned = table.pin();
    const u64 stored = pinned.load().stored_bytes();
    EXPECT_EQ(later->counters.copied_bytes < stored, is_slow);
    if (is_slow) {
      EXPECT_NEAR(measured_speeds().link_bytes_per_second, link, link / 100);
      EXPECT_EQ(tuning_of(*later.card).speeds.decode_factor, measured_speeds().decode_factor);
    }
  }
}

TEST_F(Tuner, AResidentLoadGetsThePiecesThatWon) {
  const Table wide = open_packed(pack_sample(sample_to_tune({"bitpack", "for(bitpack)", "delta(bitpack)"})));
  const TunedCard card;
  card.card->piece_sizes = {kibibyte, 8 * kibibyte};
  const auto launches = [&, uploaded = wide.upload()] {
    card->counters.launches = 0;
    uploaded.load({.tune = false});
    return card->counters.launches;
  };
  const u64 before = launches();
  // Every launch takes as long, so the fewest win.
  EXPECT_EQ(full_pass(wide).settings.back().subject, resident_loads.key);
  EXPECT_LT(launches(), before);
}

TEST_F(Tuner, TheFullPassKeepsToAMemoryLimit) {
  const TunedCard card;
  constexpr u64 limit = 700 * kibibyte;
  EXPECT_LT(full_pass(table, {.memory_limit = limit}).settings[0].seconds_after, 1.1e-4);
  EXPECT_LE(card->counters.peak_device_bytes, limit);
}

TEST_F(Tuner, TheFullPassLeavesHalfOfTheFreeMemory) {
  for (u64 free = 1400 * kibibyte; free < 1500 * kibibyte; free += 20 * kibibyte) {
    const TunedCard card;
    card.card->piece_sizes = {8 * kibibyte, table_source(table)->size() / 4};
    card->memory_cap = free;
    full_pass(table);
    EXPECT_LE(card->counters.peak_device_bytes, free / 2);
  }
}

TEST_F(Tuner, WhatFitsAMemoryLimitDoesNotDependOnThePipelinesThatWon) {
  const TunedCard card;
  const auto outcomes = [&] {
    Texts found;
    for (const Table& source : {table, table.pin(), table.upload()}) {
      for (u64 limit = tuned_column_bytes; limit < tuned_column_bytes * 5 / 4; limit += 4 * kibibyte) {
        const auto error = error_of([&] { source.load({.memory_limit = limit, .tune = false}); });
        found.emplace_back(error ? error->what() : "fits");
      }
    }
    return found;
  };
  const Texts untuned = outcomes();
  EXPECT_NE(untuned.front(), "fits");
  EXPECT_EQ(untuned.back(), "fits");
  for (const PipelineRace& race : {loads_over_the_link, resident_loads}) {
    for (const Choice& choice : race.candidates(*card.card)) {
      card.card->tuned().keep(race.key, choice);
      EXPECT_TRUE(outcomes() == untuned) << race.describe(choice);
    }
  }
}

TEST_F(Tuner, AFolderThatCannotBeWrittenIsNotReported) {
  const TunedCard card(folder.path() / "tuning");
  std::filesystem::remove(folder.path() / "tuning");
  EXPECT_EQ(full_pass(table).folder, "");
}

TEST_F(Tuner, EveryPipelineGivesTheSameRows) {
  const TunedCard card({}, true);
  std::vector<Tuning> tunings{{.overlap = false, .pieces = card.card->piece_sizes}};
  for (const PipelineRace& race : {loads_over_the_link, resident_loads}) {
    for (const Choice& choice : race.candidates(*card.card)) tunings.push_back(race.apply({}, choice));
  }
  for (const Table& source : {table, table.pin(), table.upload()}) {
    for (const Tuning& tuning : tunings) {
      Loader loader(table_source(source), {}, tuning);
      EXPECT_TRUE(
          has_rows(read_batch(make_batch(loader.load(loader.selection().row_groups))), {sample.table}));
    }
  }
}

TEST_F(Tuner, ARaceKeepsItsDefaultUnlessAnotherIsClearlyFasterAndRight) {
  const TunedCard card;
  const auto race = [&](const std::vector<Choice>& candidates) {
    const auto trial = [](const Choice& choice) {
      if (choice[0] == 0) fail(ErrorCode::device, "wrong bytes");
      return static_cast<double>(choice[0]);
    };
    const TunedSetting result =
        run_race(*card.card, {"key", "", candidates, [](const Choice&) { return ""; }, trial});
    return std::pair(winner_of(*card.card, "key", candidates)[0], result.rejected);
  };
  EXPECT_EQ(race({{100}, {99}, {120}}), std::pair(u64{100}, std::size_t{0}));
  EXPECT_EQ(race({{100}, {90}, {0}, {80}, {85}}), std::pair(u64{80}, std::size_t{1}));
  EXPECT_TRUE(fails_with(ErrorCode::device, "wrong bytes", [&] { race({{0}, {1}}); }));
}

TEST_F(Tuner, ADamagedOrUnusableCacheChangesOnlyTheSpeed) {
  EXPECT_TRUE(TunedCard(folder.path()).tunes(table));
  const std::string name = folder.names().at(0);
  Packed entry = folder.read(name);
  entry.back() ^= std::byte{1};
  folder.write(name, entry);
  for (const std::filesystem::path& path : {folder.path() / name / "below a file", folder.path()}) {
    const TunedCard card(path);
    EXPECT_EQ(card.threads_for(table), usual_threads);
    EXPECT_TRUE(card.tunes(table));
    EXPECT_FALSE(card.tunes(table));
    EXPECT_EQ(card.threads_for(table), 128U);
  }
}

TEST_F(Tuner, ValuesThatNoTunerWroteAreIgnored) {
  const u64 huge = ~u64{0};
  for (const Choice& forged : {Choice{},
                               {huge, huge},
                               {0, 0, 1},
                               {2, 0, 0, 0, 0, 0, 0},
                               {2, 96, 1, 4, 1, 0, 0},
                               {2, 32, 1, 4, 1, 32, 0},
                               {2, 128, 1, 4, huge, 0, 0}}) {
    for (const std::string& key : {generic().source, std::string(loads_over_the_link.key),
                                   std::string(resident_loads.key), std::string("speeds")})
      TunedCard(folder.path()).card->tuned().keep(key, forged);
    const TunedCard card(folder.path());
    EXPECT_EQ(card.threads_for(table), usual_threads);
    const Tuning tuning = tuning_of(*card.card);
    EXPECT_TRUE(tuning.pieces.largest == card.card->piece_sizes.largest && !tuning.read_host_directly);
    EXPECT_EQ(tuning.resident_tracks, Tuning().resident_tracks);
    EXPECT_EQ(tuning.speeds.decode_factor, 1);
  }
}

TEST_F(Tuner, TwoProcessesShareAFolder) {
  const auto keep_often = [&](u32 threads, Depth depth) {
    Card card(std::make_unique<FakeGpu>(1), {}, folder.path());
    for (int i = 0; i < 20; ++i)
      card.schedules().keep(generic(), pick_schedule(generic().shape, {}, {threads}), depth);
  };
  auto other = std::async(std::launch::async, keep_often, 64, Depth::full);
  keep_often(512, Depth::full);
  other.get();
  const u32 kept = TunedCard(folder.path()).threads_for(table);
  EXPECT_TRUE(kept == 64 || kept == 512) << kept;
  EXPECT_EQ(folder.names().size(), 1U);
  keep_often(128, Depth::light);
  EXPECT_EQ(TunedCard(folder.path()).threads_for(table), kept);
}

TEST_F(Tuner, OnlyAGpuWithRoomCanBeTuned) {
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "GPU", [] { tune({}, {.device = Device::cpu()}); }));
  EXPECT_TRUE(
      fails_with(ErrorCode::no_device, "tuning needs a GPU", [] { tune({}, {.device = Device::cuda(99)}); }));
  const TunedCard card;
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "row group",
                         [&] { full_pass(table, {.memory_limit = kibibyte}); }));
}

}  // namespace
}  // namespace zipflow::testing
