// Copies straight into a tier and out of it, on the fake GPU, which runs work as late as it may.
#include "support/harness.hpp"
#include "support/spill_rig.hpp"

namespace zipflow::testing {
namespace {

TEST(SpillStore, EverySizeAndShareIsReadFromEveryTierAndStaysThere) {
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  for (const u64 size : std::initializer_list<u64>{0, 1, 4097, mebibyte + 3, 3 * mebibyte + 9}) {
    for (const double share : {0.6, 1.0}) {
      const RawBytes bytes = sparse_bytes(size, share);
      for (const Tier tier : {Tier::device, Tier::compressed, Tier::pinned, Tier::pageable, Tier::disk}) {
        const SpillHandle handle = rig.user.store(manager, bytes, tier);
        EXPECT_TRUE(rig.user.read(rig.user.store(manager, bytes, tier, true)) == bytes) << size;
        const Tier reached = handle.tier();
        EXPECT_GE(reached, size == 0 ? Tier::device : tier);
        EXPECT_TRUE(rig.user.read(handle) == bytes) << size;
        EXPECT_EQ(handle.tier(), reached);
        EXPECT_TRUE(rig.user.finds(handle, bytes)) << size;
      }
    }
  }
  EXPECT_TRUE(is_empty_again(manager));
}

TEST(SpillStore, ThePoolNeverHoldsTheRawBytes) {
  SpillRig rig(16 * mebibyte);
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(4 * mebibyte, 0.25);
  const SpillHandle handle = rig.user.store(manager, bytes, Tier::compressed);
  EXPECT_TRUE(rig.user.read(handle) == bytes);
  EXPECT_EQ(handle.tier(), Tier::compressed);
  EXPECT_EQ(manager.counters().compressed.raw_bytes, bytes.size());
  EXPECT_LT(manager.counters().device.peak_bytes, bytes.size() / 3);
}

TEST(SpillStore, SpillsOthersForRoom) {
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 2, 2 * mebibyte, 0.2);
  const RawBytes bytes = sparse_bytes(3 * mebibyte, 0.5, 7);
  const SpillHandle handle = rig.user.store(manager, bytes, Tier::pinned);
  EXPECT_EQ(shelf.handles[0].tier(), Tier::compressed);
  EXPECT_TRUE(shelf.is_intact());
  EXPECT_TRUE(rig.user.read(handle) == bytes);
  EXPECT_TRUE(within_budgets(manager));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "do not fit the device budget",
                         [&] { rig.user.store(manager, sparse_bytes(5 * mebibyte, 0.1), Tier::pinned); }));
}

TEST(SpillStore, FramesThatOverflowTheirForecastAreWrittenAgain) {
  SpillRig rig(8 * mebibyte);
  const SpillManager manager = rig.open();
  rig.codec->forecast_factor = 0.5;
  const RawBytes bytes = sparse_bytes(3 * mebibyte, 0.6);
  EXPECT_TRUE(rig.user.read(rig.user.store(manager, bytes, Tier::compressed)) == bytes);
}

// Nothing waits between the calls, so the ring is reused while the link is still busy with it.
TEST(SpillStore, ManyBuffersPassThroughOneSmallRing) {
  constexpr u64 count = 24;
  constexpr u64 size = mebibyte;
  for (const u64 seed : {1, 2, 3}) {
    SpillRig rig(64 * mebibyte, seed);
    const SpillManager manager = rig.open();
    const OwnedStream stream = make_stream(*rig.gpu);
    std::vector<RawBytes> contents;
    std::vector<SpillHandle> handles;
    for (u64 index = 0; index < count; ++index) {
      contents.push_back(sparse_bytes(size, index % 4 == 0 ? 1 : 0.7, index));
      handles.push_back(manager.store(contents.back().data(), size, Tier::pinned, {}, stream.get()));
    }
    if (seed == 1) handles.back().spill(Tier::disk);
    std::vector<RawBytes> found(count, RawBytes(size));
    for (u64 index = count; index-- > 0; handles.pop_back())
      handles.back().read(found[index].data(), stream.get());
    rig.gpu->finish_stream(stream.get());
    EXPECT_TRUE(found == contents);
    EXPECT_LE(manager.counters().pool_bytes, 3 * manager.counters().reserve_bytes);
  }
}

TEST(SpillStore, StartingOneWaitsForNothingAndEveryUseWaitsForIt) {
  SpillRig rig(4 * mebibyte);
  const auto file = std::make_shared<WatchedFile>("");
  std::promise<void> go;
  file->hook = [ready = go.get_future().share()] { std::shared_future(ready).wait(); };
  rig.machine.file = file;
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(mebibyte, 0.5);
  const SpillHandle first = manager.start_store(bytes.data(), bytes.size(), Tier::disk);
  // Dropped while it is queued behind that one, with its data.
  manager.start_store(RawBytes(mebibyte).data(), mebibyte, Tier::pinned);
  const SpillHandle last = manager.start_store(bytes.data(), bytes.size(), Tier::compressed);
  go.set_value();
  EXPECT_EQ(last.tier(), Tier::compressed);
  EXPECT_EQ(manager.counters().pinned.arrivals, 0);
  EXPECT_TRUE(rig.user.finds(first, bytes));
}

TEST(SpillStore, AFailureInTheBackgroundIsReportedByEveryUse) {
  SpillRig rig(mebibyte);
  const SpillManager manager = rig.open();
  RawBytes bytes(2 * mebibyte);
  {
    const SpillHandle handle = manager.start_store(bytes.data(), bytes.size(), Tier::compressed);
    for (const auto& use : std::initializer_list<std::function<void()>>{
             [&] { handle.wait(); }, [&] { handle.lease(); }, [&] { handle.read(bytes.data()); },
             [&] { handle.spill(Tier::disk); }, [&] { handle.prefetch(); }})
      EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "do not fit the device budget", use));
  }
  EXPECT_TRUE(is_empty_again(manager));
}

TEST(SpillStore, AnEarlierPrefetchDoesNotUndoASpill) {
  SpillRig rig(mebibyte);
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(8 * kibibyte, 0.5);
  const SpillHandle handle = rig.user.store(manager, bytes, Tier::pinned);
  for (int round = 0; round < 20; ++round) {
    handle.prefetch();
    handle.spill(Tier::pinned);
    rig.user.store(manager, bytes, Tier::device, true);  // which follows any prefetch
    ASSERT_EQ(handle.tier(), Tier::pinned);
  }
}

TEST(SpillStore, PinnedMemoryThatIsNeededAgainIsKept) {
  SpillRig rig(4 * mebibyte);
  rig.machine.chunk_bytes = 8 * kibibyte;
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(mebibyte, 1);
  const auto pinnings_in_a_round = [&] {
    const u64 before = rig.gpu->counters.pinned_allocations;
    rig.user.store(manager, bytes, Tier::pinned);
    return rig.gpu->counters.pinned_allocations - before;
  };
  EXPECT_EQ(pinnings_in_a_round(), 128);
  EXPECT_EQ(pinnings_in_a_round(), 64);
  EXPECT_EQ(pinnings_in_a_round(), 0);
}

TEST(SpillStore, AReadWaitsForAnyStreamThatALentLeaseWasUsedOn) {
  SpillRig rig(4 * mebibyte);
  const OwnedStream unknown = make_stream(*rig.gpu);
  const OwnedStream last = make_stream(*rig.gpu);
  rig.machine.stream_after_all = [&] {
    rig.gpu->wait_for_all(last.get());
    return last.get();
  };
  const SpillManager manager = rig.open();
  const SpillHandle handle = manager.allocate(kibibyte);
  for (u64 seed = 0; seed < 20; ++seed) {
    const RawBytes bytes = sparse_bytes(kibibyte, 1, seed);
    {
      SpillLease lease = handle.lease();
      lease.lend();
      rig.gpu->copy(lease.data(), bytes.data(), bytes.size(), unknown.get());
    }
    ASSERT_TRUE(rig.user.read(handle) == bytes);
  }
}

TEST(SpillStore, RefusesNullPointers) {
  const SpillManager manager({.device = Device::cpu(), .device_budget = mebibyte});
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the data is null",
                         [&] { manager.store(nullptr, 1, Tier::disk); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the output is null",
                         [&] { manager.allocate(1).read(nullptr); }));
}

}  // namespace
}  // namespace zipflow::testing
