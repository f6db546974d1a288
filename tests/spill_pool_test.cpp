// How the spill manager hands out device memory and takes it back, on the fake GPU.
#include "support/harness.hpp"
#include "support/spill_rig.hpp"

namespace zipflow::testing {
namespace {

// Holds back whatever is queued on the stream next.
void delay_stream(FakeGpu& gpu, Stream stream) {
  for (int step = 0; step < 500; ++step) gpu.launch(stream, [] {});
}

TEST(SpillPool, WaitsForWorkOnOtherStreams) {
  for (u64 seed = 0; seed < 12; ++seed) {
    SpillRig rig(mebibyte / 4, seed);
    const SpillManager manager = rig.open();
    const RawBytes bytes = sparse_bytes(mebibyte / 4, seed % 3 == 0 ? 1 : 0.3);
    RawBytes seen(bytes.size());
    const detail::OwnedStream writer = make_stream(*rig.gpu);
    const detail::OwnedStream reader = make_stream(*rig.gpu);
    const auto late_copy = [&](void* to, const void* from, Stream stream) {
      delay_stream(*rig.gpu, stream);
      rig.gpu->copy(to, from, bytes.size(), stream);
    };
    const SpillHandle handle = manager.allocate(bytes.size());
    late_copy(handle.lease(writer.get()).data(), bytes.data(), writer.get());
    if (seed % 2 == 0) handle.spill(spilled_tiers[seed / 2 % 4]);
    late_copy(seen.data(), handle.lease(reader.get()).data(), reader.get());
    rig.user.put(manager, RawBytes(bytes.size(), 7));
    late_copy(manager.allocate(bytes.size()).lease(writer.get()).data(), bytes.data(), writer.get());
    EXPECT_EQ(manager.trim(), bytes.size());
    rig.gpu->finish_stream(reader.get());
    EXPECT_TRUE(seen == bytes);
    EXPECT_TRUE(rig.user.finds(handle, bytes));
  }
}

TEST(SpillPool, FreedMemoryIsReusedOnlyAfterItsWork) {
  for (const u64 budget : {mebibyte, 2 * mebibyte}) {
    SpillRig rig(budget);
    const SpillManager manager = rig.open();
    const std::shared_ptr<Allocator> allocator = manager.allocator();
    const detail::OwnedStream other = make_stream(*rig.gpu);
    const auto clear_free_memory = [&](bool is_late) {
      const u64 bytes = manager.counters().free_bytes;
      void* block = allocator->allocate(bytes, other.get());
      if (is_late) delay_stream(*rig.gpu, other.get());
      rig.gpu->clear(block, bytes, other.get());
      allocator->deallocate(block, bytes, other.get());
    };
    manager.allocate(budget);
    const Shelf shelf(rig, manager, 1, mebibyte, 0.3);
    if (budget > mebibyte) clear_free_memory(true);
    shelf.handles[0].spill(Tier::compressed);
    clear_free_memory(true);
    shelf.handles[0].lease();
    rig.gpu->finish_stream(other.get());
    EXPECT_TRUE(shelf.is_intact());

    // And the other way round: the decoder is late, and its frames are freed.
    shelf.handles[0].spill(Tier::compressed);
    delay_stream(*rig.gpu, rig.codec->last_stream);
    shelf.handles[0].lease();
    if (budget > mebibyte) clear_free_memory(false);
    rig.gpu->finish_stream(other.get());
    EXPECT_TRUE(shelf.is_intact());
  }
}

TEST(SpillPool, ALeasedBufferStaysPut) {
  SpillRig rig(2 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 2, mebibyte, 0.3);
  std::optional<SpillLease> lease = shelf.handles[0].lease();
  shelf.handles[0].lease();
  shelf.handles[0].spill(Tier::disk);
  EXPECT_TRUE(
      fails_with(ErrorCode::out_of_memory, "1048576 are leased", [&] { manager.allocate(mebibyte + 1); }));
  EXPECT_EQ(shelf.tiers(), std::vector(2, Tier::device));
  EXPECT_EQ(manager.try_free(SIZE_MAX), mebibyte);
  EXPECT_EQ(manager.trim(), mebibyte);
  EXPECT_EQ(shelf.handles[0].lease().data(), lease->data());
  lease.reset();
  EXPECT_EQ(manager.try_free(SIZE_MAX), mebibyte);
  EXPECT_TRUE(shelf.is_intact());
}

TEST(SpillPool, ALeaseOutlivesItsHandleAndItsManager) {
  SpillRig rig(mebibyte);
  const RawBytes bytes = sparse_bytes(5000, 1);
  const SpillLease lease = rig.user.put(rig.open(), bytes).lease();
  EXPECT_EQ(std::memcmp(lease.data(), bytes.data(), bytes.size()), 0);
}

TEST(SpillPool, ScatteredMemoryThatIsReportedCanBeAllocated) {
  constexpr u64 budget = 6 * mebibyte;
  // Many buffers to a slab, and many slabs to a buffer.
  for (const u64 size : {20 * kibibyte, 1200 * kibibyte}) {
    SpillRig rig(budget);
    const SpillManager manager = rig.open();
    Shelf shelf(rig, manager, budget / size, size, 0.2);
    std::mt19937_64 random(size);
    for (const SpillHandle& handle : shelf.handles) handle.set_priority(static_cast<int>(random() % 100));
    const SpillLease obstacle = shelf.handles[shelf.handles.size() / 2].lease();
    rig.exhaust();
    const u64 freed = manager.try_free(budget / 3);
    EXPECT_GE(freed, budget / 3);
    const std::vector<Tier> tiers = shelf.tiers();
    EXPECT_EQ(std::ranges::max(tiers), Tier::compressed);
    EXPECT_GE(std::ranges::count(tiers, Tier::device), tiers.size() / 3);
    rig.user.put(manager, sparse_bytes(freed, 1));
    EXPECT_EQ(shelf.tiers(), tiers);
    EXPECT_TRUE(shelf.is_intact());
  }
}

TEST(SpillPool, ARestoreSpillsOthersAndThenItself) {
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf first(rig, manager, 1, 3 * mebibyte, 0.7);
  first.handles[0].spill(Tier::compressed);
  // The lease takes the place that it could have grown into.
  const SpillLease obstacle = manager.allocate(mebibyte / 2).lease();
  const Shelf second(rig, manager, 1, mebibyte, 1);
  rig.exhaust();
  rig.gpu->memory_cap += mebibyte;
  EXPECT_TRUE(first.is_intact());
  EXPECT_EQ(second.handles[0].tier(), Tier::pinned);
  EXPECT_GT(manager.counters().pinned.peak_bytes, 3 * mebibyte);
  EXPECT_TRUE(second.is_intact());
}

TEST(SpillPool, FramesThatCannotGrowMoveToWhereTheyCan) {
  SpillRig rig(4 * mebibyte);
  rig.keep_to_the_device();
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 1, 3 * mebibyte + mebibyte / 4, 0.3);
  shelf.handles[0].spill(Tier::compressed);
  const SpillLease obstacle = manager.allocate(mebibyte / 2).lease();
  EXPECT_TRUE(shelf.is_intact());
}

TEST(SpillPool, BlocksArePackedEndToEndBeforeARequestFails) {
  constexpr u64 slab = 256 * kibibyte;
  SpillRig rig(32 * slab);
  rig.keep_to_the_device();
  const SpillManager manager = rig.open();
  // Each touches seven slabs, and the gaps are too small for any.
  std::vector<SpillHandle> spacers{manager.allocate(slab - slab / 8)};
  std::vector<Shelf> shelves;
  for (int index = 0; index < 3; ++index) {
    shelves.emplace_back(rig, manager, 1, 5 * slab + slab / 4, 1);
    spacers.push_back(manager.allocate(2 * slab - slab / 4));
  }
  spacers.clear();
  EXPECT_EQ(manager.allocate(16 * slab).size(), 16 * slab);
  for (const Shelf& shelf : shelves) EXPECT_TRUE(shelf.is_intact());
}

TEST(SpillPool, TheAllocatorSpillsAndItsBlocksStay) {
  SpillRig rig(2 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 2, mebibyte, 0.3);
  void* block = manager.allocator()->allocate(2 * mebibyte, nullptr);
  rig.gpu->clear(block, 2 * mebibyte, nullptr);
  EXPECT_EQ(manager.try_free(1), 0);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "do not fit", [&] { shelf.handles[0].lease(); }));
  manager.allocator()->deallocate(block, 2 * mebibyte, nullptr);
  EXPECT_TRUE(shelf.is_intact());
}

TEST(SpillPool, AnotherAllocatorRetriesOnlyAfterProgress) {
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 4, mebibyte, 0.3);
  rig.exhaust();
  const auto succeeds = [&](u64 bytes) {
    while (error_of([&] { rig.gpu->deallocate(rig.gpu->allocate(bytes, nullptr), nullptr); })) {
      if (!manager.reclaim(bytes)) return false;
    }
    return true;
  };
  EXPECT_TRUE(succeeds(2 * mebibyte));
  EXPECT_EQ(manager.counters().pinned.arrivals, 0);
  EXPECT_FALSE(succeeds(5 * mebibyte));
  EXPECT_EQ(manager.counters().pool_bytes, 0);
  EXPECT_TRUE(shelf.is_intact());
}

}  // namespace
}  // namespace zipflow::testing
