// What the spill manager does with one thread, on the fake GPU.
#include "support/harness.hpp"
#include "support/spill_rig.hpp"

namespace zipflow::testing {
namespace {

constexpr std::array spilled_tiers{Tier::compressed, Tier::pinned, Tier::pageable, Tier::disk};

// Buffers of one size, and the bytes that each should hold.
struct Shelf {
  Shelf(const SpillRig& rig, const SpillManager& manager, u64 count, u64 size, double share)
      : user(rig.user) {
    for (u64 index = 0; index < count; ++index) {
      contents.push_back(sparse_bytes(size, share, index));
      handles.push_back(user.put(manager, contents.back()));
    }
  }

  std::vector<Tier> tiers() const {
    std::vector<Tier> found(handles.size());
    std::ranges::transform(handles, found.begin(), &SpillHandle::tier);
    return found;
  }
  Verdict is_intact() const {
    for (std::size_t index = 0; index < handles.size(); ++index) {
      if (Verdict verdict = user.finds(handles[index], contents[index]); !verdict)
        return verdict << " in buffer " << index;
    }
    return Verdict(true);
  }

  BufferUser user;
  std::vector<RawBytes> contents;
  std::vector<SpillHandle> handles;
};

// Holds back whatever is queued on the stream next.
void delay_stream(FakeGpu& gpu, Stream stream) {
  for (int step = 0; step < 500; ++step) gpu.launch(stream, [] {});
}

TEST(Spill, EverySizeComesBackFromEveryTier) {
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  for (const u64 size :
       std::initializer_list<u64>{0, 1, 255, 4095, 4097, 70'001, mebibyte, mebibyte + 3, 3 * mebibyte + 9}) {
    const Shelf shelf(rig, manager, 1, size, 0.4);
    for (const Tier tier : spilled_tiers) {
      shelf.handles[0].spill(tier);
      EXPECT_GE(shelf.handles[0].tier(), size == 0 ? Tier::device : tier);
      EXPECT_TRUE(shelf.is_intact()) << size;
      EXPECT_EQ(shelf.handles[0].tier(), Tier::device);
    }
  }
  EXPECT_TRUE(is_empty_again(manager));
}

TEST(Spill, CountersFollowABufferFromTierToTier) {
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 1, 4 * mebibyte, 0.25);
  EXPECT_EQ(manager.counters().device.raw_bytes, 4 * mebibyte);
  for (const Tier tier : spilled_tiers) {
    shelf.handles[0].spill(tier);
    EXPECT_EQ(shelf.handles[0].tier(), tier);
    const SpillCounters now = manager.counters();
    const TierCounters there =
        std::array{now.device, now.compressed, now.pinned, now.pageable, now.disk}[static_cast<int>(tier)];
    EXPECT_EQ(there.raw_bytes, 4 * mebibyte);
    EXPECT_NEAR(there.bytes, mebibyte, 0.1 * mebibyte);
    EXPECT_EQ(there.arrivals, 1);
    EXPECT_EQ(now.compressed.bytes + now.pinned.bytes + now.pageable.bytes + now.disk.bytes, there.bytes);
    EXPECT_EQ(now.device.bytes, now.compressed.bytes);
  }
  EXPECT_TRUE(shelf.is_intact());
}

TEST(Spill, CompressesWithNoFreeMemoryAndNoCallForAny) {
  constexpr u64 size = 12 * mebibyte;
  SpillRig rig(size);
  rig.machine.largest_reserve = 3 * mebibyte;
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 1, size, 0.28);
  rig.exhaust();
  const FakeCounters before = rig.gpu->counters;
  const u64 freed = manager.try_free(size / 2);
  EXPECT_GE(freed, 0.68 * size);
  EXPECT_EQ(shelf.handles[0].tier(), Tier::compressed);
  EXPECT_EQ(manager.counters().free_bytes, freed);
  rig.user.put(manager, sparse_bytes(freed, 1));
  EXPECT_EQ(shelf.handles[0].tier(), Tier::compressed);
  EXPECT_TRUE(shelf.is_intact());
  EXPECT_EQ(rig.codec->samples, 1);
  EXPECT_LE(rig.codec->encodes, 3);
  EXPECT_EQ(rig.gpu->counters.slab_calls, before.slab_calls);
  EXPECT_EQ(rig.gpu->counters.pinned_allocations, before.pinned_allocations);
}

TEST(Spill, CompressesIntoFreeMemoryWithNoCopy) {
  SpillRig rig(8 * mebibyte);
  const SpillManager manager = rig.open();
  manager.allocate(8 * mebibyte);
  const Shelf shelf(rig, manager, 1, 6 * mebibyte, 0.28);
  const FakeCounters before = rig.gpu->counters;
  EXPECT_GE(manager.try_free(mebibyte), 4 * mebibyte);
  shelf.handles[0].lease();
  EXPECT_EQ(rig.gpu->counters.copied_bytes, before.copied_bytes);
  EXPECT_EQ(rig.gpu->counters.slab_calls, before.slab_calls);

  // Its frames can still come back when there is room for nothing but the buffer.
  shelf.handles[0].spill(Tier::pinned);
  const SpillLease rest = manager.allocate(2 * mebibyte).lease();
  EXPECT_TRUE(shelf.is_intact());
}

TEST(Spill, SurvivesForecastsThatLieAndDataThatChanges) {
  constexpr u64 size = 6 * mebibyte + 100;
  std::mt19937_64 random(1);
  for (u64 round = 0; round < 8 * test_scale(); ++round) {
    SpillRig rig(round % 2 == 0 ? size : 2 * size, round);
    rig.machine.largest_reserve = (2 + random() % 2) * mebibyte;
    rig.codec->forecast_factor = std::array{0.0, 0.5, 0.9, 1.3}[round / 2 % 4];
    const SpillManager manager = rig.open();
    manager.allocate(*rig.options.device_budget);
    RawBytes bytes;
    while (bytes.size() < size) {
      const RawBytes part = sparse_bytes(std::min(size - bytes.size(), 3 * mebibyte / 2),
                                         std::array{0.0, 0.3, 0.6, 1.0}[random() % 4], random());
      bytes.insert(bytes.end(), part.begin(), part.end());
    }
    const SpillHandle handle = rig.user.put(manager, bytes);
    for (const Tier tier : {Tier::compressed, Tier::pinned}) {
      handle.spill(tier);
      EXPECT_TRUE(rig.user.finds(handle, bytes)) << round;
    }
  }
}

TEST(Spill, CompressesAllBeforeItMovesAnyAndGoesByPriorityThenUse) {
  using enum Tier;
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 4, mebibyte, 0.2);
  shelf.handles[0].set_priority(1);
  shelf.handles[3].set_priority(-1);
  shelf.handles[1].lease();
  EXPECT_EQ(manager.try_free(0), 0);
  for (const std::vector<Tier>& expected : {std::vector{device, device, device, compressed},
                                            {device, device, compressed, compressed},
                                            {device, compressed, compressed, compressed},
                                            {compressed, compressed, compressed, compressed}}) {
    EXPECT_GE(manager.try_free(mebibyte / 2), mebibyte / 2);
    EXPECT_EQ(shelf.tiers(), expected);
  }
  manager.try_free(mebibyte / 2);
  EXPECT_EQ(shelf.handles[3].tier(), pinned);
  EXPECT_EQ(shelf.handles[0].tier(), compressed);
  manager.try_free(SIZE_MAX);
  EXPECT_EQ(manager.counters().free_bytes, 4 * mebibyte);
  EXPECT_EQ(manager.try_free(1), 0);
  EXPECT_TRUE(shelf.is_intact());
}

TEST(Spill, KeepsToTheCompressedBudget) {
  using enum Tier;
  for (const u64 budget : {u64{0}, mebibyte / 2}) {
    SpillRig rig(3 * mebibyte);
    rig.options.compressed_budget = budget;
    const SpillManager manager = rig.open();
    const Shelf shelf(rig, manager, 3, mebibyte, 0.3);
    manager.try_free(2 * mebibyte);
    EXPECT_EQ(shelf.tiers(),
              (budget == 0 ? std::vector{pinned, pinned, device} : std::vector{pinned, pinned, compressed}));
    EXPECT_LT(manager.counters().pinned.bytes, mebibyte);
    EXPECT_TRUE(shelf.is_intact());
    EXPECT_TRUE(within_budgets(manager));
  }
}

TEST(Spill, WaitsForWorkOnOtherStreams) {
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

TEST(Spill, FreedMemoryIsReusedOnlyAfterItsWork) {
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

TEST(Spill, KeepsSomeIdleHostMemoryAndGivesBackTheRest) {
  SpillRig rig(mebibyte);
  rig.machine.chunk_bytes = 4 * kibibyte;
  const SpillManager manager = rig.open();
  const u64 before = rig.gpu->counters.pinned_bytes;
  const Shelf shelf(rig, manager, 1, mebibyte, 1);
  manager.try_free(1);
  EXPECT_EQ(rig.gpu->counters.pinned_bytes - before, mebibyte);
  EXPECT_TRUE(shelf.is_intact());
  EXPECT_EQ(rig.gpu->counters.pinned_bytes - before, mebibyte / 4);
}

TEST(Spill, ALeasedBufferStaysPut) {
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

TEST(Spill, ALeaseOutlivesItsHandleAndItsManager) {
  SpillRig rig(mebibyte);
  const RawBytes bytes = sparse_bytes(5000, 1);
  const SpillLease lease = rig.user.put(rig.open(), bytes).lease();
  EXPECT_EQ(std::memcmp(lease.data(), bytes.data(), bytes.size()), 0);
}

TEST(Spill, ScatteredMemoryThatIsReportedCanBeAllocated) {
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

TEST(Spill, ARestoreSpillsOthersAndThenItself) {
  SpillRig rig(4 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf first(rig, manager, 1, 3 * mebibyte, 0.3);
  first.handles[0].spill(Tier::compressed);
  // The lease takes the place that it could have grown into.
  const SpillLease obstacle = manager.allocate(mebibyte / 2).lease();
  const Shelf second(rig, manager, 1, mebibyte, 1);
  rig.exhaust();
  rig.gpu->memory_cap += mebibyte;
  EXPECT_TRUE(first.is_intact());
  EXPECT_EQ(second.handles[0].tier(), Tier::pinned);
  EXPECT_GT(manager.counters().pinned.peak_bytes, 3 * mebibyte / 2);
  EXPECT_TRUE(second.is_intact());
}

TEST(Spill, ABufferLargerThanATierGoesOnInPieces) {
  for (const double share : {0.6, 1.0}) {
    SpillRig rig(6 * mebibyte);
    rig.options.pageable_budget = mebibyte + 1000;
    const SpillManager manager = rig.open();
    rig.gpu->pinned_cap = rig.gpu->counters.pinned_bytes + mebibyte;
    const Shelf shelf(rig, manager, 1, 6 * mebibyte, share);
    EXPECT_EQ(manager.try_free(SIZE_MAX), 6 * mebibyte);
    const SpillCounters now = manager.counters();
    EXPECT_EQ(now.pinned.bytes, mebibyte);
    EXPECT_GE(now.pageable.bytes, mebibyte);
    EXPECT_EQ(now.pinned.raw_bytes + now.pageable.raw_bytes + now.disk.raw_bytes, 6 * mebibyte);
    EXPECT_EQ(shelf.handles[0].tier(), Tier::disk);
    EXPECT_TRUE(shelf.is_intact());
    EXPECT_TRUE(within_budgets(manager));
  }
}

TEST(Spill, FreesWhatItCanWhenEveryTierIsFull) {
  SpillRig rig(3 * mebibyte);
  rig.options.pinned_budget = mebibyte;
  rig.options.pageable_budget = rig.options.disk_budget = 0;
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 1, 3 * mebibyte, 1);
  EXPECT_EQ(manager.try_free(SIZE_MAX), mebibyte);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "the other tiers have no room",
                         [&] { manager.allocate(2 * mebibyte); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "are full", [&] { shelf.handles[0].spill(Tier::disk); }));
  EXPECT_TRUE(shelf.is_intact());
}

TEST(Spill, NoiseIsOnlyCopiedAndSampledEverLess) {
  SpillRig rig(mebibyte / 4);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 1, mebibyte / 4, 1);
  const u64 copied = rig.gpu->counters.copied_bytes;
  constexpr u64 trips = 31;
  for (u64 trip = 0; trip < trips; ++trip) {
    EXPECT_EQ(manager.try_free(1), mebibyte / 4);
    shelf.handles[0].lease();
  }
  EXPECT_EQ(rig.gpu->counters.copied_bytes - copied, trips * mebibyte / 2);
  EXPECT_EQ(rig.codec->encodes, 0);
  EXPECT_EQ(rig.codec->samples, 5);
  rig.user.write(shelf.handles[0], sparse_bytes(mebibyte / 4, 0.1));
  shelf.handles[0].spill(Tier::compressed);
  EXPECT_EQ(shelf.handles[0].tier(), Tier::compressed);
}

TEST(Spill, CanMoveBuffersAsTheyAre) {
  SpillRig rig(mebibyte);
  rig.options.compress = false;
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 2, mebibyte, 0);
  EXPECT_EQ(manager.counters().pinned.bytes, mebibyte);
  EXPECT_EQ(rig.codec->samples, 0);
  EXPECT_TRUE(shelf.is_intact());
}

TEST(Spill, TheAllocatorSpillsAndItsBlocksStay) {
  SpillRig rig(2 * mebibyte);
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 2, mebibyte, 0.3);
  const std::shared_ptr<Allocator> allocator = manager.allocator();
  void* block = allocator->allocate(2 * mebibyte, nullptr);
  rig.gpu->clear(block, 2 * mebibyte, nullptr);
  EXPECT_EQ(manager.try_free(1), 0);
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "do not fit", [&] { shelf.handles[0].lease(); }));
  allocator->deallocate(block, 2 * mebibyte, nullptr);
  EXPECT_TRUE(shelf.is_intact());
}

TEST(Spill, AnotherAllocatorRetriesOnlyAfterProgress) {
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

TEST(Spill, RefusesBadArguments) {
  SpillRig rig(mebibyte);
  const SpillManager manager = rig.open();
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "not 3", [&] { manager.allocate(8, {.width = 3}); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "null", [&] { manager.copy(nullptr, 8); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "do not fit", [&] { manager.allocate(SIZE_MAX); }));
  rig.options.folder = "/no/such/folder";
  EXPECT_TRUE(fails_with(ErrorCode::io, "'/no/such/folder': No such file", [&] { rig.open(); }));
  rig.options.device_budget = 0;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "must not be 0", [&] { rig.open(); }));
}

}  // namespace
}  // namespace zipflow::testing
