// Scans on the fake device: ordering, what is fetched and compiled, memory limits and failures.
#include "support/counting_allocator.hpp"
#include "support/scans.hpp"

namespace zipflow::testing {
namespace {

constexpr u64 scanned_group_rows = 250;
const LoadOptions scan_on_gpu{.device = Device::cuda()};
const Query some_rows{"id, flag", "quantity < 9 AND flag <> 'N'"};
const Query some_sums{"flag, sum(price), max(id)", "quantity < 9", "flag"};

Table order_groups(u64 groups) {
  return open_packed(pack_sample(orders(groups * scanned_group_rows, scanned_group_rows)));
}

Data scanned_on_cpu(const Table& table, const Query& query) {
  return read_batch(scan(table, query, {.device = Device::cpu()}));
}

TEST(ScanPipeline, AnySourceAndAnyOrderOfQueuesGiveTheSameRows) {
  const Packed packed = pack_sample(orders(12 * scanned_group_rows, scanned_group_rows));
  const TemporaryFolder folder;
  const Table file = Table::open(folder.write("t.zf", packed));
  for (u64 seed = 0; seed < 3 * test_scale(); ++seed) {
    const FakeCard card(seed);
    Card::open(0)->piece_sizes = {256, kibibyte};
    const Table source = seed % 3 == 0 ? file : seed % 3 == 1 ? file.pin(Device::cuda()) : file.upload();
    // The first of each finds no kernels, and so lowers all its pieces at once.
    for (const Query& query : {some_rows, some_rows, some_sums, some_sums})
      EXPECT_TRUE(same_bytes(read_batch(scan(source, query, scan_on_gpu)), scanned_on_cpu(file, query)))
          << seed;
  }
}

TEST(ScanPipeline, NewLiteralsNeedNoCompileAndNeverReachTheSource) {
  const FakeCard card(1, {});
  card->costs = FakeCosts{.kernel_seconds = [](const FakeLaunch&) { return 0.0; }, .runs_kernels = false};
  std::string sources;
  card->on_compile = [&](const std::string& source) { sources += source; };
  const Table table = order_groups(2);
  scan(table,
       {"sum(price * (1 - 0.04))",
        "price < 7654321 AND flag IN ('A') AND note LIKE '%*/ #error\n%' AND day >= '1994-01-01'"},
       scan_on_gpu);
  const u64 compiles = card->counters.compiles;
  scan(table,
       {"sum(price * 12345.678)",
        "price = 0.250 AND flag IN ('N', 'R', 'x') AND note LIKE '_' AND day < DATE '2100-01-01'"},
       scan_on_gpu);
  EXPECT_EQ(card->counters.compiles, compiles);
  for (const char* text : {"7654321", "#error", "price", "1994"})
    EXPECT_EQ(sources.find(text), std::string::npos) << text;
}

// The entries are tested by one launch of one block, and no kernel that sees rows holds the test.
TEST(ScanPipeline, AConditionOnADictionaryRunsOnceAnEntry) {
  const FakeCard card(1, {});
  std::vector<Grid> testing;
  const auto note = [&](const FakeLaunch& launch) {
    if (launch.source.find("apply<Like>") != std::string_view::npos) testing.push_back(launch.grid);
    return 0.0;
  };
  card->costs = FakeCosts{.kernel_seconds = note, .runs_kernels = false};
  scan(order_groups(6), {"count(*)", "flag LIKE '%A' AND (flag LIKE 'N_' OR id > 3)"}, scan_on_gpu);
  ASSERT_EQ(testing.size(), 1U);
  EXPECT_EQ(testing[0].columns * testing[0].rows, 1U);
}

TEST(ScanPipeline, SkippedRowGroupsNeverCrossTheLink) {
  const FakeCard card;
  const Table table = order_groups(20).pin(Device::cuda());
  const Batch batch = scan(table, {"sum(weight)", "id BETWEEN 600 AND 700"}, scan_on_gpu);
  EXPECT_EQ(batch.stored_bytes(), table.describe(0, 2).stored_bytes + table.describe(4, 2).stored_bytes);
  EXPECT_LT(card->counters.copied_bytes, 2 * batch.stored_bytes());
  EXPECT_EQ(lines_of(read_batch(batch)), Texts{"8206.25"});
}

// Which columns have nulls differs in every row group.
TEST(ScanPipeline, PlansThatVaryTakeFewKernels) {
  constexpr u64 groups = 32;
  constexpr u64 rows = 4 * groups;
  Sample sample;
  sample.options.row_group_rows = rows / groups;
  for (u64 k = 0; k < 5; ++k) {
    const Values valid =
        values_of(rows, [&](u64 row, u64) { return (row / 4 >> k & 1) != 0 || row % 4 != 0; });
    sample.add(
        with_nulls(numbers(fmt::format("c{}", k), "i", values_of(rows, [](u64 row, u64) { return row; })),
                   valid),
        "plain");
  }
  const Table table = open_packed(pack_sample(sample));
  const Query query{"count(*)", "c0 + c1 + c2 + c3 + c4 >= 0"};
  {
    const FakeCard card(1, {});
    card->costs = FakeCosts{.kernel_seconds = [](const FakeLaunch&) { return 0.0; }, .runs_kernels = false};
    scan(table, query, scan_on_gpu);
    EXPECT_LT(card->counters.compiles, groups / 2);
  }
  const FakeCard card;
  EXPECT_EQ(lines_of(read_batch(scan(table, query, scan_on_gpu))), Texts{"97"});
}

TEST(ScanPipeline, StreamsUnderAMemoryLimit) {
  const Table table = open_packed(pack_sample(orders(16 * tile_size, tile_size)));
  const FakeCard card;
  for (const auto& [query, limit] : {std::pair{some_sums, 64 * kibibyte}, {some_rows, 96 * kibibyte}}) {
    card->counters.peak_device_bytes = 0;
    const Batch batch = scan(table, query, {.device = Device::cuda(), .memory_limit = limit});
    EXPECT_LE(card->counters.peak_device_bytes, limit);
    EXPECT_TRUE(same_bytes(read_batch(batch), scanned_on_cpu(table, query)));
  }
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "memory limit of 32768 bytes; scan in batches", [&] {
    scan(table, some_rows, {.device = Device::cuda(), .memory_limit = 32 * kibibyte});
  }));
}

// The kernels' arguments for all the row groups are more than the limit.
TEST(ScanPipeline, AggregatesNeedNoMoreMemoryForMoreRowGroups) {
  const Table table = order_groups(40);
  const FakeCard card;
  const Batch batch = scan(table, some_sums, {.device = Device::cuda(), .memory_limit = 16 * kibibyte});
  EXPECT_LE(card->counters.peak_device_bytes, 16 * kibibyte);
  EXPECT_TRUE(same_bytes(read_batch(batch), scanned_on_cpu(table, some_sums)));
}

TEST(ScanPipeline, BatchesEachFitTheLimit) {
  const Table table = order_groups(24);
  const Texts expected = lines_of(scanned_on_cpu(table, some_rows));
  const FakeCard card;
  for (const auto& [device, limit] :
       {std::pair{Device::cuda(), 48 * kibibyte}, {Device::cpu(), 160 * kibibyte}}) {
    const auto allocator =
        std::make_shared<CountingAllocator>(device == Device::cpu() ? nullptr : card.gpu());
    BatchReader reader =
        scan_batches(table, some_rows, {.device = device, .memory_limit = limit, .allocator = allocator});
    Texts lines;
    u64 batches = 0;
    u64 stored_bytes = 0;
    for (; const std::optional<Batch> batch = reader.next(); ++batches) {
      std::ranges::copy(lines_of(read_batch(*batch)), std::back_inserter(lines));
      stored_bytes += batch->stored_bytes();
    }
    EXPECT_EQ(lines, expected);
    EXPECT_LE(allocator->peak, limit);
    EXPECT_GT(batches, 1U);
    EXPECT_LT(batches, 24U);
    // The shared dictionary is fetched once.
    EXPECT_EQ(stored_bytes, scan(table, some_rows, {.device = Device::cpu()}).stored_bytes());
  }
}

TEST(ScanPipeline, TheCopyOfADictionaryCountsAgainstTheLimit) {
  const Data entries = numbers("", "l", values_of(8192, [](u64 row, u64) { return row; }));
  const Table table =
      open_packed(pack_batches({table_of({with_dictionary(numbers("x", "i", {0, 8191}), entries)})}));
  const auto allocator = std::make_shared<CountingAllocator>();
  const LoadOptions options{.device = Device::cpu(), .memory_limit = 180 * kibibyte, .allocator = allocator};
  EXPECT_TRUE(
      fails_with(ErrorCode::out_of_memory, "memory limit", [&] { scan(table, {"x, x, x"}, options); }));
  EXPECT_LE(allocator->peak, options.memory_limit);
}

TEST(ScanPipeline, AResultHoldsLittleMoreThanItsRows) {
  const FakeCard card;
  const Batch batch = scan(order_groups(24), some_rows, scan_on_gpu);
  Card::open(0)->gpu().finish_stream(nullptr);
  EXPECT_LT(card->counters.device_bytes, 2 * batch.bytes());
}

TEST(ScanPipeline, AnyFailingCallLeavesNothingBehind) {
  const Table table = order_groups(2);
  const std::array keys{i64{1}, i64{300}};
  const Query with_keys{
      "id, kind", "id IN $keys", "", {{"keys", {KeySet::Form::int64, keys.data(), keys.size()}}}};
  for (const Query& query : {with_keys, some_sums}) {
    const FakeCard card;
    const Data expected = read_batch(scan(table, query, scan_on_gpu));
    for (u64 call = 1;; call += test_scale() > 1 ? 1 : 3) {
      card->failing_call = card->counters.calls + call;
      const std::optional<Error> error = error_of([&] { scan(table, query, scan_on_gpu); });
      card->failing_call = 0;
      card->finish_stream(nullptr);
      ASSERT_EQ(card->counters.device_bytes, 0U) << "call " << call;
      if (!error) break;
      ASSERT_EQ(error->code(), ErrorCode::device) << error->what();
    }
    EXPECT_TRUE(same_bytes(read_batch(scan(table, query, scan_on_gpu)), expected));
  }
}

TEST(ScanPipeline, UsesTheCallersStreamAndCanBeStopped) {
  const FakeCard card;
  const OwnedStream stream = make_stream(*card.gpu());
  const Table table = order_groups(3);
  const auto allocator = std::make_shared<CountingAllocator>(card.gpu());
  std::stop_source stop;
  const LoadOptions options{
      .device = Device::cuda(), .stream = stream.get(), .allocator = allocator, .stop = stop.get_token()};
  EXPECT_EQ(scan(table, some_sums, options).device(), Device::cpu());
  EXPECT_EQ(scan(table, some_rows, options).device(), Device::cuda());
  EXPECT_FALSE(card->counters.launch_streams.contains(nullptr));
  EXPECT_TRUE(allocator->streams == std::set{stream.get()});
  stop.request_stop();
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "", [&] { scan(table, some_rows, options); }));
  EXPECT_EQ(allocator->held, 0U);
}

}  // namespace
}  // namespace zipflow::testing
