// The spill manager under many threads. This file is also built alone, with ThreadSanitizer.
#include <future>
#include <latch>
#include <thread>

#include "support/spill_stress.hpp"

namespace zipflow::testing {
namespace {

// Three times the budget is live, and the threads' leases together always fit it.
SpillStress crowd_for(detail::u64 budget, unsigned threads, detail::u64 steps_each) {
  return {.threads = threads,
          .largest_buffer = budget / threads / 2,
          .live_bytes = 3 * budget,
          .is_done = [=](detail::u64 steps) { return steps == steps_each; },
          .make_bytes = [](detail::u64 size,
                           detail::u64 seed) { return sparse_bytes(size, (1 + seed % 4) / 4.0, seed); }};
}

// Stops the first write to the disk, until it is told to go on.
struct StalledDisk {
  explicit StalledDisk(SpillRig& rig) {
    const auto file = std::make_shared<WatchedFile>("");
    file->hook = [this] {
      if (!has_started.exchange(true)) stalled.count_down();
      go_on.wait();
    };
    rig.machine.file = file;
  }

  std::atomic<bool> has_started = false;
  std::latch stalled{1};
  std::latch go_on{1};
};

TEST(SpillThreads, MoreThreadsThanBounceBuffersUseEveryTier) {
  SpillRig rig(4 * mebibyte);
  rig.gpu->traits.granularity = 32 * kibibyte;
  rig.machine.bounce_bytes = 32 * kibibyte;
  rig.options.compressed_budget = rig.options.pinned_budget = rig.options.pageable_budget = mebibyte;
  const SpillManager manager = rig.open();
  EXPECT_GT(crowd_for(4 * mebibyte, 16, 40).run(manager, *rig.gpu), 16 * 40);
  const SpillCounters counters = manager.counters();
  for (const TierCounters& tier : {counters.compressed, counters.pinned, counters.pageable, counters.disk})
    EXPECT_GT(tier.arrivals, 0);
}

TEST(SpillThreads, GoOnWithNoFreeMemoryAndBuffersLargerThanTheReserve) {
  constexpr detail::u64 budget = 12 * mebibyte;
  SpillRig rig(4 * budget);
  const SpillManager manager = rig.open();
  rig.gpu->memory_cap = rig.gpu->counters.device_bytes + budget;
  SpillStress stress = crowd_for(budget, 3, 12);
  stress.largest_buffer = 3 * mebibyte;
  stress.run(manager, *rig.gpu);
  EXPECT_GT(manager.counters().pinned.arrivals, 0);
}

TEST(SpillThreads, ShareAManagerWithNoGpu) {
  SpillRig rig(4 * mebibyte);
  rig.machine.backend = std::make_shared<detail::HostBackend>();
  rig.machine.codec = std::make_shared<SparseCodec>(nullptr);
  const SpillManager manager = rig.open();
  crowd_for(4 * mebibyte, 4, 20).run(manager, *rig.machine.backend);
  EXPECT_GT(manager.counters().disk.arrivals, 0);
}

TEST(SpillThreads, LeaseOneBufferWhileOthersSpillIt) {
  SpillRig rig(mebibyte);
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(100'000, 0.3);
  const SpillHandle handle = rig.user.put(manager, bytes);
  const auto work = [&](Tier tier) {
    const detail::OwnedStream stream = make_stream(*rig.gpu);
    for (int round = 0; round < 40; ++round) {
      EXPECT_TRUE((BufferUser{*rig.gpu, stream.get()}.finds(handle, bytes)));
      handle.spill(tier);
      handle.set_priority(round);
      if (round % 2 == 0) handle.prefetch();
    }
  };
  std::vector<std::future<void>> workers;
  for (const Tier tier : {Tier::compressed, Tier::pinned, Tier::pageable, Tier::disk})
    workers.push_back(std::async(std::launch::async, work, tier));
  for (std::future<void>& worker : workers) worker.get();
}

TEST(SpillThreads, ResidentBuffersDoNotWaitBehindASpill) {
  SpillRig rig(4 * mebibyte);
  StalledDisk disk(rig);
  const SpillManager manager = rig.open();
  manager.allocate(4 * mebibyte);
  const RawBytes bytes = sparse_bytes(mebibyte, 0.5);
  const SpillHandle leaving = rig.user.put(manager, bytes);
  const SpillHandle staying = rig.user.put(manager, bytes);
  std::thread spill([&] { leaving.spill(Tier::disk); });
  disk.stalled.wait();
  EXPECT_TRUE(rig.user.finds(staying, bytes));
  EXPECT_TRUE(rig.user.finds(rig.user.put(manager, bytes), bytes));
  EXPECT_TRUE(within_budgets(manager));
  disk.go_on.count_down();
  spill.join();
  EXPECT_EQ(leaving.tier(), Tier::disk);
}

TEST(SpillThreads, AnAllocationWaitsForASpillInFlight) {
  SpillRig rig(mebibyte);
  StalledDisk disk(rig);
  const SpillManager manager = rig.open();
  const SpillHandle leaving = rig.user.put(manager, sparse_bytes(mebibyte, 1));
  std::thread spill([&] { leaving.spill(Tier::disk); });
  disk.stalled.wait();
  auto allocation = std::async(std::launch::async, [&] { return manager.allocate(mebibyte); });
  disk.go_on.count_down();
  EXPECT_EQ(allocation.get().tier(), Tier::device);
  spill.join();
}

TEST(SpillThreads, AllCanBeDroppedDuringASpill) {
  SpillRig rig(mebibyte);
  rig.options.pinned_budget = rig.options.pageable_budget = 0;
  StalledDisk disk(rig);
  std::optional manager = rig.open();
  std::optional victim = rig.user.put(*manager, sparse_bytes(mebibyte, 1));
  std::thread spill([copy = *manager] { EXPECT_EQ(copy.try_free(mebibyte), mebibyte); });
  disk.stalled.wait();
  manager.reset();
  std::thread drop([&] { victim.reset(); });
  disk.go_on.count_down();
  spill.join();
  drop.join();
}

TEST(SpillThreads, AllCanBeDroppedDuringAPrefetch) {
  SpillRig rig(mebibyte);
  const RawBytes bytes = sparse_bytes(mebibyte / 2, 0.5);
  for (const Tier tier : {Tier::compressed, Tier::pinned, Tier::pageable, Tier::disk}) {
    const SpillManager manager = rig.open();
    const std::array handles{rig.user.put(manager, bytes), rig.user.put(manager, bytes)};
    for (const SpillHandle& handle : handles) handle.spill(tier);
    for (const SpillHandle& handle : handles) handle.prefetch();
    while (handles[0].tier() != Tier::device) std::this_thread::yield();
  }
  EXPECT_EQ(rig.gpu->counters.device_bytes, 0);
}

}  // namespace
}  // namespace zipflow::testing
