// Packing, opening, loading and tuning through zipflow.h.
#include "api/c/reports.hpp"
#include "runtime/tuner/full_pass.hpp"
#include "support/c_calls.hpp"

namespace zipflow::testing::c_calls {
namespace {

bool holds(const std::string& text, std::string_view words) { return text.find(words) != std::string::npos; }

TEST(CPacking, GivesTheBytesOfTheCppOptions) {
  const Values keys =
      values_of(20'000, [](u64 row, u64 noise) { return row / 3 + noise % 1000 * (noise % 7); });
  const Data data = table_of({numbers("a", "l", keys), numbers("b", "l", keys)});
  const zipflow_forced_plan plan{"a", "delta"};
  const auto speeds = sized<zipflow_speeds>({.link_bytes_per_second = 5e12, .decode_factor = 0.01});
  const std::array names{"a", "b"};
  const std::array<zipflow_column_set, 2> apart{{{names.data(), 1}, {&names[1], 1}}};
  const std::vector<std::pair<zipflow_pack_options, PackOptions>> cases{
      {{.flags = ZIPFLOW_PACK_INDEPENDENT, .threads = 1}, {.independent = true}},
      {{.row_group_rows = 8000}, {.row_group_rows = 8000}},
      {{.target = ZIPFLOW_TARGET_RESIDENT}, {.target = Target::resident}},
      {{.speeds = &speeds}, {.speeds = GpuSpeeds{5e12, 0.01}}},
      {{.read_together = apart.data(), .read_together_count = 2}, {.read_together = {{"a"}, {"b"}}}},
      {{.plans = &plan, .plan_count = 1}, {.plans = {{"a", "delta"}}}}};
  const Packed by_default = pack_in_c(data);
  EXPECT_TRUE(by_default == pack_batches({data}));
  for (const auto& each : cases) {
    const Packed packed = pack_in_c(data, each.first);
    EXPECT_TRUE(packed == pack_batches({data}, each.second) && packed != by_default) << &each - cases.data();
  }
}

TEST(CPacking, RefusesBadOptions) {
  const auto refused = [](const zipflow_pack_options& options, const char* words,
                          ErrorCode code = ErrorCode::invalid_argument) {
    return fails_with(code, words, [&] { pack_in_c(two_columns(10), options); });
  };
  const std::array<zipflow_forced_plan, 4> plans{
      {{"a", "plain"}, {"a", "plain"}, {nullptr, "plain"}, {"a", nullptr}}};
  EXPECT_TRUE(refused({.plans = plans.data(), .plan_count = 2}, "two plans for 'a'"));
  EXPECT_TRUE(refused({.plans = &plans[2], .plan_count = 1}, "'plans[].column' is null"));
  EXPECT_TRUE(refused({.plans = &plans[3], .plan_count = 1}, "'plans[].plan' is null"));
  EXPECT_TRUE(refused({.plan_count = 1}, "'plans' is null"));
  EXPECT_TRUE(refused({.plans = plans.data(), .plan_count = ~u64{0}}, "cannot have a length"));
  const char* no_name = nullptr;
  const std::array<zipflow_column_set, 2> sets{{{nullptr, 1}, {&no_name, 1}}};
  EXPECT_TRUE(refused({.read_together_count = 1}, "'read_together' is null"));
  EXPECT_TRUE(refused({.read_together = sets.data(), .read_together_count = 1}, "columns' is null"));
  EXPECT_TRUE(refused({.read_together = &sets[1], .read_together_count = 1}, "columns[]' is null"));
  EXPECT_TRUE(refused({.target = i64{1} << 32}, "no target"));
  EXPECT_TRUE(refused({.flags = 4}, "flags 0x4", ErrorCode::unsupported));

  ArrowArrayStream input = stream_of({two_columns(10)});
  const zipflow_pack_options unsized{.read_together = sets.data(), .read_together_count = 1};
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "'struct_size' is 0",
                         [&] { make<const zipflow_bytes>(zipflow_pack_to_memory, &input, &unsized); }));
}

TEST(CPacking, WritesAFileUnlessItsProgressCancels) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "t.zf";
  const Data data = two_columns(300);
  struct Watcher {
    u64 last_row;
    Values rows;
  } watcher{200};
  zipflow_pack_options options =
      sized<zipflow_pack_options>({.row_group_rows = 100, .progress_context = &watcher});
  options.progress = [](void* context, const zipflow_pack_progress* progress) -> int32_t {
    auto& self = *static_cast<Watcher*>(context);
    EXPECT_EQ(progress->struct_size, sizeof(*progress));
    return self.rows.emplace_back(progress->rows) == self.last_row;
  };
  const auto pack_file = [&] {
    ArrowArrayStream input = stream_of({data});
    return get<zipflow_pack_progress>(zipflow_pack, &input, path.c_str(), &options);
  };
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "after 200 rows", pack_file));
  EXPECT_EQ(folder.names(), Texts{});

  watcher = {};
  const zipflow_pack_progress total = pack_file();
  EXPECT_EQ(watcher.rows, (Values{100, 200, 300}));
  EXPECT_EQ(total.rows, 300U);
  EXPECT_EQ(total.stored_bytes, folder.read("t.zf").size());
  EXPECT_TRUE(fails_with(ErrorCode::io, "t.zf", pack_file));
  options.flags = ZIPFLOW_PACK_OVERWRITE;
  ArrowArrayStream input = stream_of({data});
  call(zipflow_pack, &input, path.c_str(), &options, nullptr);

  const auto table = make<zipflow_table>(zipflow_table_open, path.c_str());
  EXPECT_EQ(get<zipflow_table_info>(zipflow_table_get_info, table).row_groups, 3U);
  EXPECT_TRUE(has_rows(read_in_c(load_in_c(table, {.device = c_cpu})), {data}));
}

TEST(CLoading, FlagsChangeTheTypes) {
  Data price = numbers("price", "l", {5, 0});
  price.format = "d:15,2";
  price.length = 1;
  const auto table = open_in_c(pack_in_c(table_of({price, strings("name", "vu", {"x"})})));
  const auto formats = [&](u32 flags) {
    const Data loaded = read_in_c(load_in_c(table, {.flags = flags, .device = c_cpu}));
    return loaded.children[0].format + " " + loaded.children[1].format;
  };
  EXPECT_EQ(formats(0), "d:15,2 vu");
  EXPECT_EQ(formats(ZIPFLOW_LOAD_NARROW_DECIMALS), "d:15,2,64 vu");
  EXPECT_EQ(formats(ZIPFLOW_LOAD_VIEWS_AS_OFFSETS), "d:15,2 u");
}

TEST(CLoading, ErrorsKeepTheirNumbers) {
  Packed packed = pack_in_c(two_columns(1000));
  const auto table = open_in_c(packed);
  const auto refused = [&](const zipflow_load_options& options, const char* words,
                           ErrorCode code = ErrorCode::invalid_argument) {
    return fails_with(code, words, [&] { load_in_c(table, options); });
  };
  const std::array<const char*, 2> names{"%s{}", nullptr};
  const u64 group = u64{1} << 32;
  EXPECT_TRUE(refused({.columns = names.data(), .column_count = 1}, "unknown column '%s{}'"));
  EXPECT_TRUE(refused({.columns = names.data(), .column_count = 2}, "'columns[]' is null"));
  EXPECT_TRUE(refused({.column_count = 1}, "'columns' is null"));
  EXPECT_TRUE(refused({.row_group_count = 1}, "'row_groups' is null"));
  EXPECT_TRUE(refused({.row_groups = &group, .row_group_count = 1}, "no row group 4294967296"));
  EXPECT_TRUE(refused({.memory_limit = 100}, "memory limit", ErrorCode::out_of_memory));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "no column 2",
                         [&] { text_from(zipflow_table_explain, table, 2, 0); }));
  EXPECT_TRUE(holds(text_from(zipflow_table_explain, table, 1, 0), R"({"kernels":[{"stages":")"));
  packed[packed.size() / 2] ^= std::byte{1};
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "", [&] { open_in_c(packed); }));
}

class CTables : public CBackendTest {
 protected:
  Owned<zipflow_reader> open_reader(zipflow_load_options options = {}) const {
    options.device = c_device();
    options = sized(options);
    return make<zipflow_reader>(zipflow_table_batches, table, &options);
  }

  const Data data = two_columns(3000);
  const Packed packed = pack_two_columns(data, 1000);
  const Owned<zipflow_table> table = open_in_c(packed);
};

TEST_P(CTables, LoadWhatIsChosen) {
  const auto batch = load_in_c(table, {.device = c_device()});
  const auto info = get<zipflow_batch_info>(zipflow_batch_get_info, batch);
  EXPECT_EQ(info.device.kind, c_device().kind);
  EXPECT_EQ(info.rows, 3000U);
  EXPECT_EQ(info.bytes, 48'000U);
  EXPECT_EQ(info.stored_bytes, open_packed(packed).load({.device = device()}).stored_bytes());
  EXPECT_TRUE(is_same_array(read_in_c(batch), data));
  auto schema = get<ArrowSchema>(zipflow_table_export_schema, table);
  EXPECT_STREQ(schema.children[1]->name, "b");
  schema.release(&schema);

  const char* name = "b";
  const u64 group = 2;
  const auto chosen = [&](u64 columns, u64 groups) {
    return read_in_c(load_in_c(table, {.device = c_device(),
                                       .columns = &name,
                                       .column_count = columns,
                                       .row_groups = &group,
                                       .row_group_count = groups}));
  };
  EXPECT_TRUE(has_rows(chosen(1, 1), {table_of({slice(data.children[1], 2000, 1000)})}));
  EXPECT_EQ(chosen(1, 0).length, 0U);
  EXPECT_EQ(chosen(0, 1).children.size(), 0U);
}

TEST_P(CTables, LoadFromPinnedAndUploadedCopies) {
  const auto loads_from = [&](const auto copy_of) {
    const auto copy = make<zipflow_table>(copy_of, table, c_device());
    return has_rows(read_in_c(load_in_c(copy, {.device = c_device()})), {data});
  };
  EXPECT_TRUE(loads_from(zipflow_table_pin));
  EXPECT_TRUE(GetParam() == Backend::cpu ? fails_with(ErrorCode::invalid_argument, "to a GPU",
                                                      [&] { loads_from(zipflow_table_upload); })
                                         : loads_from(zipflow_table_upload));
}

TEST_P(CTables, ReadersGiveBatchesAndThenAStream) {
  auto reader = open_reader();
  auto schema = get<ArrowSchema>(zipflow_reader_export_schema, reader);
  EXPECT_EQ(schema.n_children, 2);
  schema.release(&schema);
  EXPECT_TRUE(has_rows(read_in_c(make<zipflow_batch>(zipflow_reader_next, reader)), {slice(data, 0, 1000)}));

  auto stream = get<ArrowDeviceArrayStream>(zipflow_reader_export_device_stream, reader);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "to a stream",
                         [&] { make<zipflow_batch>(zipflow_reader_next, reader); }));
  reader.reset();
  for (u64 first = 1000; first < 3000; first += 1000) {
    ArrowDeviceArray array;
    ASSERT_EQ(stream.get_schema(&stream, &schema) | stream.get_next(&stream, &array), 0);
    EXPECT_EQ(array.device_type, GetParam() == Backend::cpu ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA);
    EXPECT_TRUE(has_rows(read_batch(to_host(schema, array)), {slice(data, first, 1000)}));
    array.array.release(&array.array);
    schema.release(&schema);
  }
  stream.release(&stream);

  const auto whole = open_reader({.memory_limit = 1024 * mebibyte});
  EXPECT_TRUE(has_rows(read_in_c(make<zipflow_batch>(zipflow_reader_next, whole)), {data}));
  EXPECT_TRUE(make<zipflow_batch>(zipflow_reader_next, whole) == nullptr);
}

TEST_P(CTables, OnlyHostMemoryIsExportedAsPlainArrow) {
  const auto stop = make<zipflow_stop>(zipflow_stop_create);
  const auto reader = open_reader({.stop = stop});
  const auto export_stream = [&] { return get<ArrowArrayStream>(zipflow_reader_export_stream, reader); };
  if (GetParam() != Backend::cpu) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "device stream", export_stream));
    const auto batch = make<zipflow_batch>(zipflow_reader_next, reader);
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "on cuda:0",
                           [&] { get<ArrowArray>(zipflow_batch_export_array, batch); }));
    return;
  }
  ArrowArrayStream stream = get<ArrowArrayStream>(zipflow_reader_export_stream, open_reader());
  EXPECT_TRUE(has_rows(load_on_cpu(open_packed(pack_to_memory(&stream))), {data}));
  stream = export_stream();
  call(zipflow_stop_request, stop);
  EXPECT_TRUE(fails_with(ErrorCode::io, "cancelled", [&] { pack_to_memory(&stream); }));
}

TEST_P(CTables, HandlesAreReleasedInAnyOrder) {
  std::array order{0, 1, 2, 3};
  do {
    Rations rations(device());
    Rations bytes(device());
    auto allocator = rations.handle();
    auto trace = make<zipflow_trace>(zipflow_trace_create);
    auto borrowing = make<zipflow_table>(zipflow_table_open_bytes, packed.data(), packed.size(),
                                         &Rations::release, &bytes);
    const auto options =
        sized<zipflow_load_options>({.device = c_device(), .allocator = allocator, .trace = trace});
    auto reader = make<zipflow_reader>(zipflow_table_batches, borrowing, &options);
    trace.reset();
    auto batch = make<zipflow_batch>(zipflow_reader_next, reader);
    auto schema = get<ArrowSchema>(zipflow_batch_export_schema, batch);
    auto array = get<ArrowDeviceArray>(zipflow_batch_export_device_array, batch);

    const std::array<std::function<void()>, 4> releases{[&] { allocator.reset(); },
                                                        [&] { borrowing.reset(); }, [&] { reader.reset(); },
                                                        [&] { batch.reset(); }};
    for (const int next : order) {
      releases[next]();
      EXPECT_EQ(bytes.releases, borrowing == nullptr && reader == nullptr);
    }
    EXPECT_EQ(rations.releases, 0);
    EXPECT_TRUE(has_rows(read_batch(to_host(schema, array)), {slice(data, 0, 1000)}));
    array.array.release(&array.array);
    schema.release(&schema);
    EXPECT_TRUE(rations.releases == 1 && rations.source.blocks.empty());
  } while (std::ranges::next_permutation(order).found);
}

TEST_P(CTables, AnAllocatorMayRefuseOrCancel) {
  for (u64 blocks = 0;; ++blocks) {
    Rations rations(device(), blocks);
    const auto allocator = rations.handle();
    const auto stop = make<zipflow_stop>(zipflow_stop_create);
    const auto load_rationed = [&] {
      load_in_c(table, {.device = c_device(), .allocator = allocator, .stop = stop});
    };
    const std::optional<Error> error = error_of(load_rationed);
    EXPECT_TRUE(rations.source.blocks.empty());
    if (error) {
      ASSERT_EQ(error->code(), ErrorCode::out_of_memory) << error->what();
      continue;
    }
    EXPECT_GE(blocks, 2U);
    rations.source.when_gone = [&] { call(zipflow_stop_request, stop); };
    EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", load_rationed));
    EXPECT_TRUE(rations.source.blocks.empty());
    break;
  }
}

TEST_P(CTables, ALoadIsTraced) {
  const auto trace = make<zipflow_trace>(zipflow_trace_create);
  EXPECT_FALSE(holds(text_from(zipflow_trace_json, trace), R"("load")"));
  load_in_c(table, {.device = c_device(), .trace = trace});
  EXPECT_TRUE(holds(text_from(zipflow_trace_json, trace), R"("load")"));
  EXPECT_TRUE(text_from(zipflow_trace_bottleneck, trace).starts_with("bottleneck: "));
}

ZIPFLOW_ON_EVERY_BACKEND(CTables);

// A whole pass is too slow for a fake GPU, so these take its start and its end.
TEST(CTuning, TakesTablesAndOptions) {
  const FakeCard card;
  const auto table = open_in_c(pack_two_columns(two_columns(3000), 1000));
  zipflow_table* const tables = table;
  const auto options = sized<zipflow_load_options>({.memory_limit = kibibyte});
  const auto tune_table = [&] { text_from(zipflow_tune, &tables, 1, &options); };
  EXPECT_TRUE(
      fails_with(ErrorCode::out_of_memory, "table in memory: tuning may take 1024 bytes", tune_table));
}

TEST(CTuning, ReportsWhatWasFound) {
  const TuneReport report{.device = Device::cuda(1),
                          .settings = {{"pipeline", "load", "a", "b", 2, 1.5, 4, 3}},
                          .speeds = {5e10, 0.5},
                          .folder = "f",
                          .seconds = 7};
  EXPECT_EQ(
      c::tuning_json(report).text(),
      R"({"device":"cuda:1","settings":[{"kind":"pipeline","subject":"load","before":"a","after":"b",)"
      R"("seconds_before":2,"seconds_after":1.5,"candidates":4,"rejected":3}],)"
      R"("speeds":{"link_bytes_per_second":50000000000,"decode_factor":0.5},"folder":"f","seconds":7})");

  const FakeCard card(1, "");
  card->costs = {.kernel_seconds = [](const FakeLaunch&) { return 1e-4; }, .runs_kernels = false};
  const LoadOptions on_gpu{.device = Device::cuda()};
  const GpuSpeeds kept = measure_speeds(make_sample_table({2 * tile_size, 2}, on_gpu), on_gpu);
  const auto speeds = get<zipflow_speeds>(zipflow_measured_speeds, c_gpu);
  EXPECT_EQ(speeds.link_bytes_per_second, kept.link_bytes_per_second);
  EXPECT_EQ(speeds.decode_factor, kept.decode_factor);
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "GPU",
                         [] { get<zipflow_speeds>(zipflow_measured_speeds, c_cpu); }));
}

}  // namespace
}  // namespace zipflow::testing::c_calls
