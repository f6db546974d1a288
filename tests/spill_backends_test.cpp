// The spill manager as users get it, with the real codecs.
#include <chrono>

#include "support/harness.hpp"
#include "support/spill_stress.hpp"

namespace zipflow::testing {
namespace {

class SpillBackends : public BackendTest {
 protected:
  static detail::Backend& backend() {
    static detail::HostBackend host;
    return GetParam() == Backend::cpu ? static_cast<detail::Backend&>(host) : detail::Card::open(0)->gpu();
  }
};

// All of a card's free memory.
class Ballast {
 public:
  explicit Ballast(detail::Backend& backend) : backend_(backend) {
    const u64 smallest = backend.memory_traits().granularity;
    for (u64 bytes = 4096 * smallest; bytes >= smallest; bytes /= 2) {
      while (!error_of([&] { slabs_.push_back(backend.create_slab(bytes)); })) {
      }
    }
  }
  Ballast(const Ballast&) = delete;
  ~Ballast() {
    for (const detail::Slab slab : slabs_) backend_.release_slab(slab);
  }

 private:
  detail::Backend& backend_;
  std::vector<detail::Slab> slabs_;
};

class SpillOnACard : public SpillBackends {
 protected:
  // Either leaves two slabs for each thread's lease.
  const u64 budget = is_small() ? 64 * mebibyte : 2048 * mebibyte;
  const u64 largest_buffer = is_small() ? mebibyte : 72 * mebibyte;

  static bool has_used_every_tier(const SpillManager& manager) {
    const SpillCounters now = manager.counters();
    return std::ranges::all_of(std::array{now.compressed, now.pinned, now.pageable, now.disk},
                               &TierCounters::arrivals);
  }

  SpillManager open() const {
    return SpillManager({.device = device(),
                         .device_budget = budget,
                         .pinned_budget = budget / 4,
                         .pageable_budget = budget / 2});
  }

  // For a second, times the scale, or longer on a card so slow that a tier is still unused.
  void stress(const SpillManager& manager, const std::function<void()>& when_ready) const {
    using Clock = std::chrono::steady_clock;
    const auto is_done = [&](u64 steps) {
      thread_local const Clock::time_point end = Clock::now() + std::chrono::seconds(test_scale());
      return Clock::now() > end && (steps > 1000 || has_used_every_tier(manager));
    };
    const auto make_bytes = [](u64 size, u64 seed) {
      return narrow_words(size, std::array{5, 19, 40, 64}[seed % 4], seed);
    };
    const u64 checked =
        SpillStress{16, largest_buffer, 3 * budget, is_done, make_bytes, when_ready}.run(manager, backend());
    RecordProperty("checked", std::to_string(checked));
    EXPECT_TRUE(has_used_every_tier(manager));
  }
};

TEST_P(SpillBackends, AFullPoolFreesMostOfABufferAndGetsItBack) {
  const u64 few_slabs = GetParam() == Backend::gpu ? 24 * mebibyte : mebibyte / 2;
  const u64 size = by_backend(6 * mebibyte, few_slabs, 800'000'000) - 3;
  const SpillManager manager(
      {.device = device(), .device_budget = size, .pinned_budget = size, .pageable_budget = size});
  EXPECT_TRUE(manager.device() == device());
  EXPECT_LE(manager.counters().reserve_bytes, 64 * mebibyte);
  const BufferUser user{backend()};
  const RawBytes bytes = narrow_words(size, 14, 1);
  const SpillHandle handle = user.put(manager, bytes);
  const u64 freed = manager.try_free(size / 2);
  EXPECT_GE(freed, 0.68 * size);
  user.put(manager, RawBytes(freed, 1));
  EXPECT_EQ(handle.tier(), Tier::compressed);
  EXPECT_TRUE(user.finds(handle, bytes));
  for (const Tier tier : {Tier::pinned, Tier::pageable, Tier::disk}) {
    handle.spill(tier);
    EXPECT_EQ(handle.tier(), GetParam() == Backend::cpu ? Tier::disk : tier);
    if (GetParam() == Backend::gpu || tier == Tier::disk) {
      EXPECT_TRUE(user.finds(handle, bytes));
    }
  }
  EXPECT_TRUE(within_budgets(manager));
}

// Noise hides between the tiles that are sampled, in the input of the first frame, a later one or the last.
TEST_P(SpillBackends, AFrameThatOverflowsInPlaceLosesNothing) {
  constexpr u64 tile_bytes = detail::tile_size * sizeof(u64);
  const u64 segments = by_backend(12, 5, 760);
  const u64 size = segments * mebibyte;
  detail::SpillMachine machine = detail::SpillMachine::open(device());
  if (size < 64 * mebibyte) machine.largest_reserve = 2 * mebibyte;
  const SpillManager manager = detail::Manager::open({.device_budget = size}, machine);
  const BufferUser user{backend()};
  const RawBytes noise = narrow_words(mebibyte, 64, 2);
  for (const u64 first : {u64{0}, segments / 8, segments * 7 / 8}) {
    RawBytes bytes = narrow_words(size, 14, 1);
    for (u64 tile = 64 * first; tile < 64 * (first + segments / 24 + 1); ++tile) {
      if (std::ranges::count(std::array{10, 16, 32, 48, 53}, tile % 64) == 0)
        std::copy_n(&noise[tile % 64 * tile_bytes], tile_bytes, &bytes[tile * tile_bytes]);
    }
    const SpillHandle handle = user.put(manager, bytes);
    handle.spill(Tier::compressed);
    EXPECT_EQ(handle.tier(), Tier::compressed) << first;
    EXPECT_LT(manager.counters().device.bytes, size / 2) << first;
    EXPECT_TRUE(user.finds(handle, bytes)) << first;
    if (is_small()) break;
  }
}

TEST_P(SpillOnACard, ABufferOfOverFourGibibytesComesBack) {
  const u64 unit = is_huge() ? mebibyte : 8 * kibibyte;
  const u64 size = 4096 * unit + 5;
  const SpillManager manager({.device = device(), .device_budget = size});
  const BufferUser user{backend()};
  RawBytes bytes = narrow_words(size, 20, 1);
  const RawBytes noise = narrow_words(1100 * unit, 64, 2);
  std::ranges::copy(noise, bytes.begin() + 1000 * unit);
  const SpillHandle handle = user.put(manager, bytes, {.width = 8});
  for (const Tier tier : {Tier::compressed, Tier::pinned}) {
    handle.spill(tier);
    EXPECT_LT(manager.counters().device.bytes, 0.55 * size);
    EXPECT_TRUE(user.finds(handle, bytes));
  }
}

TEST_P(SpillOnACard, SixteenThreadsKeepThreeTimesTheBudget) {
  stress(open(), [] {});
}

TEST_P(SpillOnACard, SixteenThreadsDoSoWithNoFreeMemory) {
  const SpillManager manager = open();
  manager.allocate(budget - budget / 8);
  std::optional<Ballast> ballast;
  stress(manager, [&] { ballast.emplace(backend()); });
  EXPECT_LT(manager.counters().pool_bytes, budget);
}

ZIPFLOW_ON_EVERY_BACKEND(SpillBackends);
INSTANTIATE_TEST_SUITE_P(RealGpu, SpillOnACard, ::testing::Values(Backend::gpu));

}  // namespace
}  // namespace zipflow::testing
