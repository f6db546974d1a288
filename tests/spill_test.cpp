// How the spill manager compresses buffers and moves them between tiers, on the fake GPU.
#include "support/harness.hpp"
#include "support/spill_rig.hpp"

namespace zipflow::testing {
namespace {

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
    EXPECT_NEAR(there.bytes, mebibyte, 0.15 * mebibyte);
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
  for (u64 round = 0; round < 8 * test_scale(); ++round) {
    std::mt19937_64 random(round);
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

TEST(Spill, FramesWithNowhereToGoAreUndone) {
  SpillRig rig(mebibyte);
  rig.keep_to_the_device();
  rig.options.compressed_budget = mebibyte / 2;
  rig.codec->forecast_factor = 0.8;
  const SpillManager manager = rig.open();
  const Shelf shelf(rig, manager, 1, mebibyte, 0.57);
  EXPECT_EQ(manager.try_free(1), 0);
  for (const Tier tier : spilled_tiers)
    EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "are full", [&] { shelf.handles[0].spill(tier); }));
  EXPECT_GT(rig.codec->encodes, 0);
  EXPECT_TRUE(within_budgets(manager));
  EXPECT_TRUE(shelf.is_intact());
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

TEST(Spill, RefusesBadArguments) {
  SpillRig rig(mebibyte);
  const SpillManager manager = rig.open();
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "the width is 3", [&] { manager.allocate(8, {.width = 3}); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "null", [&] { manager.copy(nullptr, 8); }));
  EXPECT_TRUE(fails_with(ErrorCode::out_of_memory, "do not fit", [&] { manager.allocate(SIZE_MAX); }));
  rig.options.folder = "/no/such/folder";
  EXPECT_TRUE(fails_with(ErrorCode::io, "'/no/such/folder': No such file", [&] { rig.open(); }));
  rig.options.device_budget = 0;
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "must not be 0", [&] { rig.open(); }));
}

}  // namespace
}  // namespace zipflow::testing
