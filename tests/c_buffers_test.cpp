// Compressing, transferring and spilling through zipflow.h.
#include "runtime/loader.hpp"
#include "support/c_calls.hpp"

namespace zipflow::testing::c_calls {
namespace {

Block narrow_block(u64 words) { return two_columns(words).children[0].buffers[1]; }

struct Leased {
  Leased(zipflow_buffer* buffer, zipflow_stream stream = nullptr) {
    call(zipflow_buffer_lease, buffer, stream, &lease, &data);
  }
  ~Leased() { zipflow_lease_release(lease); }
  Leased(const Leased&) = delete;
  Leased& operator=(const Leased&) = delete;

  Block read(Device device, u64 bytes) const {
    return PlacedBytes::read_from(device, {static_cast<const std::byte*>(data), bytes});
  }

  zipflow_lease* lease = nullptr;
  void* data = nullptr;
};

i64 tier_of(const zipflow_buffer* buffer) {
  return get<zipflow_buffer_info>(zipflow_buffer_get_info, buffer).tier;
}

class CBuffers : public CBackendTest {
 protected:
  static Owned<zipflow_manager> open_manager(zipflow_manager_options options = {}) {
    options.device = c_device();
    options.budgets[ZIPFLOW_TIER_DEVICE] = device_budget;
    options = sized(options);
    return make<zipflow_manager>(zipflow_manager_create, &options);
  }

  Owned<zipflow_buffer> put(zipflow_manager* manager, const zipflow_buffer_options& options = {}) const {
    const zipflow_buffer_options tagged = sized(options);
    return make<zipflow_buffer>(zipflow_manager_copy, manager, raw.data(), size, nullptr, &tagged);
  }

  static constexpr i64 device_budget = 256 * mebibyte;
  const Block raw = narrow_block(8192);
  const u64 size = raw.size();
};

TEST_P(CBuffers, CompressWithTheSizesThatTheQueriesGive) {
  const PlacedBytes input(device(), raw);
  const PlacedBytes output(device(), zipflow_compress_bound(size), 1);
  u8* const stored = output.bytes().data();
  const PlacedBytes scratch(device(), zipflow_compress_scratch_size(size, stored));
  auto options = sized<zipflow_compress_options>(
      {.width = 8, .scratch = scratch.bytes().data(), .scratch_bytes = scratch.bytes().size()});
  const auto compress_into = [&](u64 room) {
    return get<u64>(zipflow_compress, input.bytes().data(), size, stored, room, &options);
  };
  EXPECT_TRUE(fails_with(ErrorCode::too_small, "output", [&] { compress_into(100); }));
  const u64 bytes = compress_into(output.bytes().size());
  EXPECT_LT(bytes, size / 6);
  --options.scratch_bytes;
  EXPECT_TRUE(fails_with(ErrorCode::too_small, "scratch", [&] { compress_into(bytes); }));
  options.width = 3;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "width", [&] { compress_into(bytes); }));

  const PlacedBytes back(device(), get<u64>(zipflow_decompressed_size, stored, bytes, nullptr));
  const auto decompress_from = [&](u64 given) {
    return get<u64>(zipflow_decompress, stored, given, back.bytes().data(), size, nullptr);
  };
  EXPECT_EQ(decompress_from(bytes), size);
  EXPECT_TRUE(back.read() == raw);
  EXPECT_TRUE(fails_with(ErrorCode::corrupt, "", [&] { decompress_from(bytes - 1); }));
  EXPECT_EQ(zipflow_decompress_scratch_size(bytes, stored), decompress_scratch_size(bytes, stored));
  EXPECT_EQ(zipflow_compress_bound(UINT64_MAX - 1), UINT64_MAX);

  const u64 empty = get<u64>(zipflow_compress, nullptr, 0, stored, output.bytes().size(), nullptr);
  EXPECT_EQ(get<u64>(zipflow_decompress, stored, empty, nullptr, 0, nullptr), 0U);
}

TEST_P(CBuffers, ArraysAreCompressed) {
  const Data data = two_columns(3000);
  const PlacedArray placed(device(), data);
  const PlacedBytes output(device(),
                           get<u64>(zipflow_array_compress_bound, &placed.schema, &placed.array, nullptr));
  u8* const stored = output.bytes().data();
  EXPECT_EQ(get<u64>(zipflow_array_compress_scratch_size, &placed.schema, &placed.array, stored + 1, nullptr),
            compress_scratch_size(placed.schema, placed.array, stored + 1));
  const u64 bytes =
      get<u64>(zipflow_array_compress, &placed.schema, &placed.array, stored, output.bytes().size(), nullptr);

  Rations rations(device(), 1);
  const auto allocator = rations.handle();
  const auto options = sized<zipflow_compress_options>({.allocator = allocator});
  ArrowSchema schema = placed.schema;
  const auto decompressed = [&] {
    return get<ArrowDeviceArray>(zipflow_array_decompress, stored, bytes, &options, &schema);
  };
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "refused", decompressed));
  EXPECT_TRUE(schema.release == nullptr && rations.source.blocks.empty());
  rations.source.left = 2;
  ArrowDeviceArray array = decompressed();
  EXPECT_TRUE(
      is_same_array(read_in_c(make<zipflow_batch>(zipflow_array_to_host, &schema, &array, nullptr)), data));
  array.array.release(&array.array);
  schema.release(&schema);
  EXPECT_TRUE(rations.source.blocks.empty());
}

TEST_P(CBuffers, TransfersGoBothWays) {
  const auto stop = make<zipflow_stop>(zipflow_stop_create);
  const auto trace = make<zipflow_trace>(zipflow_trace_create);
  Rations rations(device());
  const auto allocator = rations.handle();
  auto options = sized<zipflow_transfer_options>(
      {.device = c_device(), .allocator = allocator, .stop = stop, .trace = trace});
  const PlacedBytes far(device(), size);
  const auto send = [&] {
    return get<u64>(zipflow_to_device, raw.data(), far.bytes().data(), size, &options);
  };
  const u64 crossed = send();
  EXPECT_TRUE(crossed > 0 && crossed <= size && far.read() == raw);
  Block back(size);
  call(zipflow_to_host, far.bytes().data(), back.data(), size, &options, nullptr);
  EXPECT_TRUE(back == raw);
  EXPECT_NE(text_from(zipflow_trace_json, trace).find("to_host"), std::string::npos);

  const Data data = two_columns(3000);
  const PlacedArray near(Device::cpu(), data);
  const auto batch = make<zipflow_batch>(zipflow_array_to_device, &near.schema, &near.array.array, &options);
  EXPECT_EQ(get<zipflow_batch_info>(zipflow_batch_get_info, batch).device.kind, c_device().kind);
  EXPECT_FALSE(rations.source.blocks.empty());
  EXPECT_TRUE(is_same_array(read_in_c(batch), data));
  ArrowArrayStream input = stream_of({data, data});
  EXPECT_TRUE(
      has_rows(read_in_c(make<zipflow_batch>(zipflow_batches_to_device, &input, &options)), {data, data}));

  options.width = 3;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "width", send));
  call(zipflow_stop_request, stop);
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", send));
}

TEST_P(CBuffers, ComeBackFromEveryTier) {
  auto manager = open_manager();
  auto buffer = put(manager, {.width = 8});
  EXPECT_EQ(get<zipflow_buffer_info>(zipflow_buffer_get_info, buffer).bytes, size);
  for (zipflow_tier tier = ZIPFLOW_TIER_DEVICE; tier < ZIPFLOW_TIER_COUNT; ++tier) {
    const bool is_skipped = GetParam() == Backend::cpu && tier > ZIPFLOW_TIER_COMPRESSED;
    const i64 reached = is_skipped ? ZIPFLOW_TIER_DISK : tier;
    call(zipflow_buffer_spill, buffer, tier);
    EXPECT_EQ(tier_of(buffer), reached);
    const auto info = get<zipflow_manager_info>(zipflow_manager_get_info, manager);
    EXPECT_EQ(info.raw_bytes[reached], size);
    EXPECT_TRUE(info.bytes[reached] > 0 && info.bytes[reached] <= info.peak_bytes[reached]);
    EXPECT_TRUE(tier == ZIPFLOW_TIER_DEVICE || (info.arrivals[reached] > 0 && info.bytes[reached] < size));
    if (tier == ZIPFLOW_TIER_DISK) call(zipflow_buffer_prefetch, buffer);
    EXPECT_TRUE(Leased(buffer).read(device(), size) == raw);
  }
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "no tier 5", [&] { call(zipflow_buffer_spill, buffer, 5); }));

  const Leased leased(buffer);
  const auto stored = make<zipflow_buffer>(zipflow_manager_store, manager, leased.data, size,
                                           ZIPFLOW_TIER_COMPRESSED, nullptr, nullptr);
  manager.reset();
  buffer.reset();
  const PlacedBytes copy(device(), size);
  const auto read_into = [&](u64 room) {
    call(zipflow_buffer_read, stored, copy.bytes().data(), room, nullptr);
  };
  EXPECT_TRUE(fails_with(ErrorCode::too_small, "65536 are needed", [&] { read_into(size - 1); }));
  read_into(size);
  EXPECT_TRUE(copy.read() == raw && leased.read(device(), size) == raw);
  EXPECT_EQ(tier_of(stored), ZIPFLOW_TIER_COMPRESSED);
}

TEST_P(CBuffers, AManagerHeedsItsOptions) {
  const TemporaryFolder folder;
  const auto manager =
      open_manager({.flags = ZIPFLOW_MANAGER_NO_COMPRESSION,
                    .budgets = {0, 0, ZIPFLOW_BUDGET_EMPTY, ZIPFLOW_BUDGET_EMPTY, 64 * mebibyte},
                    .folder = folder.path().c_str()});
  const auto buffer = put(manager);
  call(zipflow_buffer_spill, buffer, ZIPFLOW_TIER_COMPRESSED);
  const auto info = get<zipflow_manager_info>(zipflow_manager_get_info, manager);
  EXPECT_EQ(info.device.kind, c_device().kind);
  EXPECT_EQ(info.budgets[ZIPFLOW_TIER_DEVICE], u64{device_budget});
  EXPECT_EQ(info.budgets[ZIPFLOW_TIER_PINNED] + info.budgets[ZIPFLOW_TIER_PAGEABLE], 0U);
  EXPECT_EQ(info.budgets[ZIPFLOW_TIER_DISK], 64 * mebibyte);
  EXPECT_GE(info.bytes[ZIPFLOW_TIER_DISK], size);
  EXPECT_TRUE(info.free_bytes >= size && info.pool_bytes >= info.free_bytes);

  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "-2 bytes", [] {
    open_manager({.budgets = {0, -2}});
  }));
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "flags", [] { open_manager({.flags = 2}); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "width", [&] { put(manager, {.width = 3}); }));
  for (const u64 bytes : {u64{2 * device_budget}, UINT64_MAX})
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "",
                           [&] { make<zipflow_buffer>(zipflow_manager_allocate, manager, bytes, nullptr); }));
  const std::string missing = folder.path() / "missing";
  EXPECT_TRUE(fails_with(ErrorCode::io, "missing", [&] {
    call(zipflow_buffer_spill, put(open_manager({.folder = missing.c_str()})), ZIPFLOW_TIER_DISK);
  }));
}

TEST_P(CBuffers, AManagerMakesRoom) {
  auto manager = open_manager({.flags = ZIPFLOW_MANAGER_NO_COMPRESSION});
  put(manager);
  const u64 slab = get<zipflow_manager_info>(zipflow_manager_get_info, manager).pool_bytes;
  const auto allocate = [&](int32_t priority) {
    const auto options = sized<zipflow_buffer_options>({.priority = priority});
    auto buffer = make<zipflow_buffer>(zipflow_manager_allocate, manager, slab, &options);
    const Leased used(buffer);
    return buffer;
  };
  auto first = allocate(2);
  auto second = allocate(1);
  auto third = allocate(0);
  call(zipflow_buffer_set_priority, third, 3);
  EXPECT_EQ(get<u64>(zipflow_manager_try_free, manager, 1), slab);
  EXPECT_TRUE(tier_of(first) == ZIPFLOW_TIER_DEVICE && tier_of(second) != ZIPFLOW_TIER_DEVICE &&
              tier_of(third) == ZIPFLOW_TIER_DEVICE);
  for (auto* buffer : {&first, &second, &third}) buffer->reset();
  EXPECT_GT(get<u64>(zipflow_manager_trim, manager, UINT64_MAX), 0U);
  EXPECT_EQ(get<int32_t>(zipflow_manager_reclaim, manager, 1), 0);
  put(manager);
  EXPECT_EQ(get<int32_t>(zipflow_manager_reclaim, manager, 1), 1);

  const auto allocator = make<zipflow_allocator>(zipflow_manager_allocator, manager);
  void* block = get<void*>(zipflow_allocator_allocate, allocator, size, nullptr);
  const auto taken = [&] {
    return get<zipflow_manager_info>(zipflow_manager_get_info, manager).bytes[ZIPFLOW_TIER_DEVICE];
  };
  EXPECT_EQ(taken(), size);
  zipflow_allocator_deallocate(allocator, block, size, nullptr);
  EXPECT_EQ(taken(), 0U);
  manager.reset();
  const Data data = two_columns(3000);
  EXPECT_TRUE(has_rows(read_in_c(load_in_c(open_in_c(pack_two_columns(data, 1000)),
                                           {.device = c_device(), .allocator = allocator})),
                       {data}));
}

ZIPFLOW_ON_EVERY_BACKEND(CBuffers);

TEST(COnAFakeGpu, WorkGoesToTheCallersStream) {
  const FakeCard card;
  const OwnedStream owned = make_stream(*card.gpu());
  Stream stream = owned.get();
  const Data data = two_columns(100);
  const PlacedArray near(Device::cpu(), data);
  Rations rations(Device::cuda());
  const auto allocator = rations.handle();
  load_in_c(open_in_c(pack_two_columns(data, 100)), {.stream = stream, .allocator = allocator});
  EXPECT_EQ(std::exchange(rations.last_stream, nullptr), stream);
  const auto transfer = sized<zipflow_transfer_options>({.stream = stream, .allocator = allocator});
  make<zipflow_batch>(zipflow_array_to_device, &near.schema, &near.array.array, &transfer);
  EXPECT_EQ(rations.last_stream, stream);

  const Block raw = narrow_block(100);
  const PlacedBytes input(Device::cuda(), raw);
  const PlacedBytes output(Device::cuda(), 2 * raw.size());
  const auto options = sized<zipflow_compress_options>({.stream = stream});
  card->counters.launch_streams.clear();
  get<u64>(zipflow_compress, input.bytes().data(), raw.size(), output.bytes().data(), 2 * raw.size(),
           &options);
  EXPECT_TRUE(card->counters.launch_streams == std::set{stream});

  // The source is written, and the results are read, by work that only that stream orders.
  const auto manager = make<zipflow_manager>(zipflow_manager_create, nullptr);
  u8* const source = output.bytes().data();
  card->copy(source, input.bytes().data(), raw.size(), stream);
  const auto copied =
      make<zipflow_buffer>(zipflow_manager_copy, manager, source, raw.size(), stream, nullptr);
  const Leased leased(copied, stream);
  const auto stored = make<zipflow_buffer>(zipflow_manager_store, manager, leased.data, raw.size(),
                                           ZIPFLOW_TIER_PINNED, stream, nullptr);
  call(zipflow_buffer_read, stored, source + raw.size(), raw.size(), stream);
  card->finish_stream(stream);
  EXPECT_TRUE(Block(source + raw.size(), source + 2 * raw.size()) == raw);
}

void expect_a_status_whichever_call_fails(const FakeCard& card, const std::function<void()>& work) {
  const auto bytes_held = [&] {
    card->failing_call = 0;
    card->finish_stream(nullptr);
    return card->counters.device_bytes;
  };
  work();
  const u64 before = bytes_held();
  u64 failures = 0;
  bool reached = true;
  for (u64 nth = 1; reached; ++nth) {
    card->failing_call = card->counters.calls + nth;
    const std::optional<Error> error = error_of(work);
    reached = card->counters.calls >= card->failing_call;
    ASSERT_TRUE(!error || (reached && error->code() == ErrorCode::device)) << error->what();
    ASSERT_EQ(bytes_held(), before) << nth;
    failures += error.has_value();
  }
  EXPECT_GT(failures, 3U);
}

TEST(COnAFakeGpu, WhicheverCallFailsGivesAStatusAndLeaksNothing) {
  const FakeCard card;
  const Data data = two_columns(100);
  const auto table = open_in_c(pack_two_columns(data, 100));
  expect_a_status_whichever_call_fails(card, [&] {
    const auto uploaded = make<zipflow_table>(zipflow_table_upload, table, c_gpu);
    EXPECT_TRUE(has_rows(read_in_c(load_in_c(uploaded, {.device = c_gpu})), {data}));
  });

  const Block raw = narrow_block(100);
  const PlacedBytes far(Device::cuda(), raw.size());
  const PlacedBytes output(Device::cuda(), zipflow_compress_bound(raw.size()));
  expect_a_status_whichever_call_fails(card, [&] {
    get<u64>(zipflow_to_device, raw.data(), far.bytes().data(), raw.size(), nullptr);
    get<u64>(zipflow_compress, far.bytes().data(), raw.size(), output.bytes().data(), output.bytes().size(),
             nullptr);
  });

  const auto options = sized<zipflow_manager_options>(
      {.flags = ZIPFLOW_MANAGER_NO_COMPRESSION, .device = c_gpu, .budgets = {mebibyte, 0, mebibyte}});
  expect_a_status_whichever_call_fails(card, [&] {
    const auto manager = make<zipflow_manager>(zipflow_manager_create, &options);
    const auto buffer =
        make<zipflow_buffer>(zipflow_manager_copy, manager, raw.data(), raw.size(), nullptr, nullptr);
    call(zipflow_buffer_spill, buffer, ZIPFLOW_TIER_PINNED);
    EXPECT_TRUE(Leased(buffer).read(Device::cuda(), raw.size()) == raw);
  });
}

}  // namespace
}  // namespace zipflow::testing::c_calls
