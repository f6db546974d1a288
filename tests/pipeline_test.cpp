// The GPU pipeline on the fake device: ordering, memory limits, failures, and the caller's resources.
#include "runtime/pieces.hpp"
#include "support/counting_allocator.hpp"
#include "support/harness.hpp"
#include "support/related.hpp"

namespace zipflow::testing {
namespace {

constexpr u64 group_rows = 200;

// Nearly incompressible, so that the ring matters; the dictionary needs scratch memory and two levels.
Sample many_groups(u64 groups) {
  const u64 rows = groups * group_rows;
  Sample sample;
  sample.options.row_group_rows = group_rows;
  sample.add(numbers("noise", "L", number_pattern("noise").values(rows, 64)), "bitpack");
  sample.add(numbers("few", "i", number_pattern("few values").values(rows, 32)), "dict(bitpack, bitpack)");
  return sample;
}

// Room for the output of `many_groups` and for less than all of its input.
constexpr u64 tight_limit(u64 groups) { return groups * group_rows * 18; }

std::vector<Table> every_source(const Packed& packed, const TemporaryFolder& folder) {
  const Table file = Table::open(folder.write("t.zf", packed));
  return {file, open_packed(packed), file.pin(Device::cuda()), file.upload()};
}

// But for the streams that the card keeps for the next load.
Verdict holds_nothing(const FakeCard& card) {
  const FakeCounters& counters = card->counters;
  return Verdict(counters.device_bytes == 0 && counters.open_streams <= most_tracks + 1 &&
                 counters.open_events == 0)
         << fmt::format("{} bytes, {} streams, {} events", counters.device_bytes, counters.open_streams,
                        counters.open_events);
}

// Checks each batch and drops it before the next. Returns how many there were.
u64 expect_batches(BatchReader reader, const Data& table) {
  u64 rows = 0;
  u64 batches = 0;
  while (const std::optional<Batch> batch = reader.next()) {
    EXPECT_TRUE(has_rows(read_batch(*batch), {slice(table, rows, batch->rows())}));
    rows += batch->rows();
    ++batches;
  }
  EXPECT_EQ(rows, table.length);
  return batches;
}

TEST(Pipeline, AnyOrderOfStreamsGivesTheSameBytes) {
  constexpr u64 groups = 16;
  const Packed packed = pack_sample(many_groups(groups));
  const Data expected = load_on_cpu(open_packed(packed));
  const TemporaryFolder folder;
  for (u64 seed = 0; seed < 20 * test_scale(); ++seed) {
    const FakeCard card(seed);
    for (const Table& source : every_source(packed, folder)) {
      const u64 before = card->counters.peak_device_bytes = card->counters.device_bytes;
      const Batch batch = source.load({.device = Device::cuda(), .memory_limit = tight_limit(groups)});
      ASSERT_TRUE(same_bytes(read_batch(batch), expected)) << "seed " << seed;
      // So the ring did wrap.
      ASSERT_LT(card->counters.peak_device_bytes - before, batch.bytes() + batch.stored_bytes());
    }
    ASSERT_TRUE(holds_nothing(card));
  }
}

TEST(Pipeline, ATableLargerThanTheDeviceLoadsInBatches) {
  const Sample sample = many_groups(40);
  const Table table = open_packed(pack_sample(sample));
  for (const u64 limit : {8'000, 20'000, 33'333, 70'000}) {
    const FakeCard card(limit);
    card->memory_cap = limit;
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "", [&] { table.load({.device = Device::cuda()}); }));
    card->counters.peak_device_bytes = 0;
    EXPECT_GT(expect_batches(table.batches({.device = Device::cuda(), .memory_limit = limit}), sample.table),
              1U);
    EXPECT_LE(card->counters.peak_device_bytes, limit);
    EXPECT_GT(card->counters.peak_device_bytes, limit / 2);
  }
}

TEST(Pipeline, BatchesOfEveryLayoutKeepToTheLimitOnTheCpu) {
  Sample sample = every_layout(2000);
  sample.options.row_group_rows = 100;
  const Table table = open_packed(pack_sample(sample));
  for (const u64 limit : {50'000, 123'456, 400'000}) {
    const auto allocator = std::make_shared<CountingAllocator>();
    const LoadOptions options{.device = Device::cpu(), .memory_limit = limit, .allocator = allocator};
    EXPECT_GT(expect_batches(table.batches(options), sample.table), 1U);
    EXPECT_LE(allocator->peak, limit);
    EXPECT_GT(allocator->peak, limit / 2);
    EXPECT_EQ(allocator->held, 0U);
  }
  EXPECT_EQ(expect_batches(table.batches({.device = Device::cpu()}), sample.table), table.row_groups());
}

TEST(Pipeline, ALimitThatIsTooSmallIsAClearError) {
  const FakeCard card;
  const Table table = open_packed(pack_sample(many_groups(4)));
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    const LoadOptions options{.device = device, .memory_limit = 1000};
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "memory limit of 1000; load it in batches",
                           [&] { table.load(options); }));
    EXPECT_TRUE(
        fails_with(ErrorCode::out_of_memory, "row group 0 needs", [&] { table.batches(options).next(); }));
  }
  EXPECT_EQ(card->counters.peak_device_bytes, 0U);
}

TEST(Pipeline, AnyFailedCallIsOneErrorAndLeaksNothing) {
  constexpr u64 groups = 8;
  const Table table = open_packed(pack_sample(many_groups(groups)));
  const Data expected = load_on_cpu(table);
  const LoadOptions options{
      .device = Device::cuda(), .memory_limit = tight_limit(groups) + 4000, .threads = 1};
  const std::function<Data()> uses[] = {[&] { return read_batch(table.load(options)); },
                                        [&] { return read_batch(table.pin(Device::cuda()).load(options)); },
                                        [&] { return read_batch(table.upload().load(options)); }};
  for (const auto& use : uses) {
    const auto works = [&] { EXPECT_TRUE(same_bytes(use(), expected)); };
    u64 errors = 0;
    for (u64 call = 1;; ++call) {
      SCOPED_TRACE(fmt::format("call {}", call));
      const FakeCard card(call);
      card->failing_call = call;
      // A failure while cleaning up after a load that worked need not be reported.
      if (const std::optional<Error> error = error_of(works)) {
        ASSERT_EQ(error->code(), ErrorCode::device) << error->what();
        ++errors;
      }
      ASSERT_TRUE(holds_nothing(card));
      if (card->counters.calls < call) break;
      works();
    }
    EXPECT_GT(errors, 10U);
  }
}

TEST(Pipeline, AnAllocatorThatRefusesGetsEveryBlockBack) {
  const FakeCard card;
  const Table table = open_packed(pack_sample(many_groups(2)));
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    const auto allocator =
        std::make_shared<CountingAllocator>(device == Device::cpu() ? nullptr : card.gpu());
    const auto load = [&] { table.load({.device = device, .allocator = allocator}); };
    load();
    ASSERT_GT(allocator->calls, 0U);
    for (u64 call = allocator->calls; call > 0; --call) {
      allocator->refused_call = allocator->calls + call;
      EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "the allocator refused", load));
      EXPECT_EQ(allocator->held, 0U);
    }
  }
  EXPECT_TRUE(holds_nothing(card));
}

TEST(Pipeline, UsesTheCallersStreamAndAllocator) {
  const FakeCard card;
  const Sample sample = many_groups(16);
  const OwnedStream stream = make_stream(*card.gpu());
  const auto allocator = std::make_shared<CountingAllocator>(card.gpu());
  std::optional<Batch> batch = open_packed(pack_sample(sample))
                                   .load({.device = Device::cuda(),
                                          .memory_limit = tight_limit(16),
                                          .stream = stream.get(),
                                          .allocator = allocator});
  EXPECT_TRUE(has_rows(read_batch(*batch), {sample.table}));
  EXPECT_TRUE(card->counters.launch_streams.contains(stream.get()));
  EXPECT_FALSE(card->counters.launch_streams.contains(nullptr));
  EXPECT_TRUE(allocator->streams == std::set{stream.get()});
  EXPECT_EQ(allocator->peak, card->counters.peak_device_bytes);
  EXPECT_GE(allocator->held, batch->bytes());
  batch.reset();
  EXPECT_EQ(allocator->held, 0U);
}

TEST(Pipeline, LaterLoadsPinNoMoreMemory) {
  const FakeCard card;
  const Table table = open_packed(pack_sample(many_groups(4)));
  table.load({.device = Device::cuda()});
  const u64 pinned = card->counters.pinned_allocations;
  for (int i = 0; i < 3; ++i) table.load({.device = Device::cuda()});
  EXPECT_GT(pinned, 0U);
  EXPECT_EQ(card->counters.pinned_allocations, pinned);
}

// Plans are then lowered a few pieces at a time, and the ring wraps.
TEST(Pipeline, ALoadOfManyPiecesGivesTheSameRowsInAnyOrderOfQueues) {
  Sample sample = related_columns(4000, 50);
  sample.options.row_group_rows = 200;
  const Table table = open_packed(pack_sample(sample));
  for (u64 seed = 0; seed < 3 * test_scale(); ++seed) {
    const FakeCard card(seed);
    Card::open(0)->piece_sizes = {kibibyte, 12 * kibibyte};
    const Table source = seed % 3 == 0 ? table : seed % 3 == 1 ? table.pin(Device::cuda()) : table.upload();
    // The first load finds no kernels, and so lowers all its plans at once.
    for (int load = 0; load < 2; ++load)
      EXPECT_TRUE(has_rows(read_batch(source.load({.device = Device::cuda()})), {sample.table})) << seed;
    EXPECT_GT(card->counters.launch_streams.size(), 1U);
  }
}

TEST(Pipeline, ManyRowGroupsShareTheirLaunches) {
  const auto launches_for = [](u64 groups) {
    const FakeCard card;
    open_packed(pack_sample(many_groups(groups))).load({.device = Device::cuda()});
    return card->counters.launches;
  };
  EXPECT_EQ(launches_for(60), launches_for(1));
}

TEST(Pipeline, OnlyTheChosenChunksCrossTheLink) {
  const FakeCard card;
  const Table table = open_packed(pack_sample(many_groups(8)));
  const Batch batch = table.load({.device = Device::cuda(), .columns = {{"noise"}}, .row_groups = {{5, 2}}});
  EXPECT_EQ(batch.stored_bytes(), table.describe(0, 5).stored_bytes + table.describe(0, 2).stored_bytes);
  EXPECT_LT(card->counters.copied_bytes, batch.stored_bytes() + kibibyte);

  const Table uploaded = table.upload();
  card->counters.copied_bytes = 0;
  uploaded.load({.device = Device::cuda(), .columns = {{"noise"}}});
  EXPECT_LT(card->counters.copied_bytes, table.describe(0, 0).stored_bytes);
}

// Tasks with these stored and decoded sizes, and nothing behind them.
struct SizedTasks {
  std::deque<Chunk> chunks;
  std::vector<Fetch> tasks;

  void add(u64 stored, u64 decoded) {
    chunks.push_back({.size = stored});
    tasks.push_back({.place = {&chunks.back()}, .output_bytes = decoded});
  }
};

TEST(CutPieces, FollowJohnsonsRule) {
  constexpr u64 slow = 1'000'000;
  SizedTasks work;
  work.add(1000, 100);
  work.add(3000, 3000 * slow);
  work.add(2000, 2000);
  work.add(1500, 1500 * slow);
  work.add(1200, 1000);
  Values order;
  for (const TaskRange& range : cut_pieces(work.tasks, 1).ranges) order.push_back(range.first);
  EXPECT_EQ(order, (Values{3, 1, 2, 4, 0}));
}

TEST(CutPieces, SendEachTaskOnceAndNeverOverlapWhileInFlight) {
  struct Place {
    u64 begin;
    u64 end;
  };
  for (u64 seed = 0; seed < 200; ++seed) {
    Random random(seed);
    SizedTasks work;
    for (u64 left = random.below(40); left > 0; --left) {
      const u64 stored = chunk_alignment * random.below(u64{1} << random.below(20));
      work.add(stored, stored * random.below(100));
    }
    const Pieces pieces = cut_pieces(work.tasks, random.one_in(3) ? 0 : u64{1} << random.below(32));
    Values sent(work.tasks.size());
    std::vector<Place> places;
    for (const TaskRange& range : pieces.ranges) {
      Place place{pieces.task_offsets[range.first], pieces.task_offsets[range.first]};
      for (std::size_t task = range.first; task < range.end; ++task) {
        ++sent[task];
        ASSERT_EQ(pieces.task_offsets[task], place.end) << "seed " << seed;
        place.end += work.tasks[task].chunk().size;
      }
      ASSERT_LE(place.end, pieces.ring_bytes) << "seed " << seed;
      const std::optional<std::size_t> replaced = pieces.replaces[places.size()];
      const std::size_t in_flight = places.size() - (replaced ? *replaced + 1 : 0);
      ASSERT_GE(in_flight, std::min(places.size(), pieces_apart - 1)) << "seed " << seed;
      for (const Place& other : std::span(places).last(in_flight)) {
        ASSERT_TRUE(place.end <= other.begin || other.end <= place.begin) << "seed " << seed;
      }
      places.push_back(place);
    }
    ASSERT_EQ(sent, Values(work.tasks.size(), 1)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace zipflow::testing
