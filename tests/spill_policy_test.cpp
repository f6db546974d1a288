// What the spill manager does on machines that the tests do not have.
#include "support/spill_rig.hpp"

namespace zipflow::testing {
namespace {

constexpr detail::Speeds grace_hopper{400e9, 1000e9, 1000e9};

TEST(SpillPolicy, CompressesWhileThatSavesTheLinkMoreTimeThanItTakes) {
  using detail::largest_share_before_host;
  const detail::MemoryTraits pcie;
  const detail::MemoryTraits coherent{.coherent_link = true};
  const detail::MemoryTraits shared{.shared_with_host = true, .coherent_link = true};
  EXPECT_DOUBLE_EQ(largest_share_before_host(pcie, {50e9, 2500e9, 2500e9}), detail::largest_useful_share);
  EXPECT_DOUBLE_EQ(largest_share_before_host(pcie, {50e9, 500e9, 500e9}), 0.9);
  EXPECT_GT(largest_share_before_host(pcie, {50e9, 1e9, 1e9}), 0.8)
      << "the card was busy while it was measured";
  EXPECT_DOUBLE_EQ(largest_share_before_host(coherent, grace_hopper), 0.6);
  EXPECT_EQ(largest_share_before_host(coherent, {450e9, 400e9, 400e9}), 0);
  EXPECT_DOUBLE_EQ(largest_share_before_host(shared, {450e9, 100e9, 100e9}), detail::largest_useful_share);
}

TEST(SpillPolicy, OnAFastLinkAPlainMoveWinsUntilTheHostIsFull) {
  SpillRig rig(3 * mebibyte);
  rig.gpu->traits.coherent_link = true;
  rig.machine.speeds = grace_hopper;
  rig.options.pinned_budget = mebibyte;
  rig.options.pageable_budget = 0;
  const SpillManager manager = rig.open();
  const RawBytes fair = sparse_bytes(mebibyte, 0.7);
  const std::array handles{rig.user.put(manager, fair), rig.user.put(manager, fair),
                           rig.user.put(manager, sparse_bytes(mebibyte, 0.2))};
  manager.try_free(mebibyte / 2);
  EXPECT_EQ(handles[0].tier(), Tier::device);
  EXPECT_EQ(handles[2].tier(), Tier::compressed);
  manager.try_free(mebibyte + 1);
  EXPECT_EQ(manager.counters().pinned.bytes, mebibyte);
  EXPECT_EQ(handles[0].tier(), Tier::pinned);
  EXPECT_EQ(handles[1].tier(), Tier::compressed);
  EXPECT_TRUE(rig.user.finds(handles[0], fair));
  EXPECT_TRUE(rig.user.finds(handles[1], fair));
}

TEST(SpillPolicy, OnALinkFasterThanTheCodecNothingIsSampled) {
  SpillRig rig(mebibyte);
  rig.gpu->traits.coherent_link = true;
  rig.machine.speeds = {900e9, 500e9, 500e9};
  const SpillManager manager = rig.open();
  const SpillHandle handle = rig.user.put(manager, sparse_bytes(mebibyte, 0));
  EXPECT_EQ(manager.try_free(1), mebibyte);
  EXPECT_EQ(rig.codec->samples, 0);
}

TEST(SpillPolicy, WithSharedMemoryItCompressesAndThenUsesTheDisk) {
  SpillRig rig(mebibyte);
  rig.gpu->traits.shared_with_host = rig.gpu->traits.coherent_link = true;
  rig.machine.speeds = {900e9, 100e9, 100e9};
  const SpillManager manager = rig.open();
  const RawBytes bytes = sparse_bytes(mebibyte, 0.6);
  const SpillHandle handle = rig.user.put(manager, bytes);
  for (const Tier tier : {Tier::compressed, Tier::disk}) {
    EXPECT_GT(manager.try_free(1), 0);
    EXPECT_EQ(handle.tier(), tier);
  }
  EXPECT_TRUE(rig.user.finds(handle, bytes));
  handle.spill(Tier::pinned);
  EXPECT_EQ(handle.tier(), Tier::disk);
  EXPECT_EQ(manager.counters().pinned.peak_bytes + manager.counters().pageable.peak_bytes, 0);
}

TEST(SpillPolicy, TheReserveIsFixedAndBudgetsFollowFromTheMachine) {
  SpillRig rig(0);
  rig.options = {};
  rig.machine.largest_reserve = detail::SpillMachine().largest_reserve;
  rig.gpu->traits = {.total_bytes = 80'000 * mebibyte, .granularity = 2 * mebibyte};
  const detail::SpillSettings settings(rig.options, rig.machine);
  EXPECT_EQ(settings.reserve_bytes, 64 * mebibyte);
  EXPECT_EQ(settings.slab_bytes, 8 * mebibyte);
  EXPECT_NEAR(settings.device_budget, 72'000 * mebibyte, 100 * mebibyte);
  EXPECT_GT(std::min({settings.pinned_budget, settings.pageable_budget, settings.disk_budget}), 0);
}

}  // namespace
}  // namespace zipflow::testing
