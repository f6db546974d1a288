// However the compiler lays a plan over threads and kernels, the bytes are the CPU's.
#include <future>

#include "support/kernels.hpp"
#include "support/related.hpp"

namespace zipflow::testing {
namespace {

using Schedules = BackendTest;

TEST_P(Schedules, EveryScheduleGivesTheSameBytes) {
  const Packed packed = pack_sample(nested_encodings(tile_size + 1100));
  const Data expected = load_on_cpu(open_packed(packed));
  // Each schedule costs the emulator a compile of every kernel.
  const std::vector<Tuning> tunings = many_schedules(is_small() && test_scale() == 1);
  // Beside a real GPU there are cores enough to compile them all at once.
  const std::launch policy = GetParam() == Backend::gpu ? std::launch::async : std::launch::deferred;
  std::vector<std::future<Data>> loads;
  loads.reserve(tunings.size());
  for (const Tuning& tuning : tunings) {
    loads.push_back(std::async(policy, [&packed, tuning] { return load_tuned(packed, tuning); }));
  }
  for (std::size_t i = 0; i < loads.size(); ++i) {
    EXPECT_TRUE(same_bytes(loads[i].get(), expected))
        << tunings[i].forced.threads << " threads of " << tunings[i].forced.scan_values << " values";
  }
}

TEST_P(Schedules, UnfusedKernelsGiveTheSameBytes) {
  const Packed packed = pack_sample(nested_encodings(tile_size + 77));
  EXPECT_TRUE(same_bytes(load_tuned(packed, {.fuse = false}), load_on_cpu(open_packed(packed))));
}

TEST_P(Schedules, RelationsGiveTheSameBytesInAnyBlockFusedOrNot) {
  const Packed packed = pack_sample(nested_relations(tile_size + 1100));
  const Data expected = load_on_cpu(open_packed(packed));
  for (const Tuning& tuning :
       {Tuning{.forced = {.threads = 32, .tiles = 2}}, {.forced = {512}}, {.fuse = false}})
    EXPECT_TRUE(same_bytes(load_tuned(packed, tuning), expected)) << tuning.forced.threads << " threads";
}

TEST_P(Schedules, KernelsCanReadPinnedHostMemory) {
  const Packed packed = pack_sample(nested_encodings(tile_size + 77));
  EXPECT_TRUE(same_bytes(load_tuned(packed, {.read_host_directly = true}), load_on_cpu(open_packed(packed))));
}

TEST_P(Schedules, PlansTooDeepForSharedMemoryAreCut) {
  const std::string deltas = "delta(delta(delta(delta(delta(delta(delta(bitpack)))))))";
  const u64 rows = 2 * tile_size + 77;
  Sample sample;
  sample.add(numbers("chain", "L", number_pattern("noise").values(rows, 64)), deltas);
  sample.add(numbers("within runs", "L", number_pattern("ramps").values(rows, 64)),
             fmt::format("ramp({0}, {0}, bitpack)", deltas));
  sample.add(strings("codes", "u", text_pattern("words").texts(rows)),
             fmt::format("dict(plain(lengths(bitpack)), {})", deltas));
  const Table table = open_packed(pack_sample(sample));
  EXPECT_GT(table.explain(0, 0).size(), 1U);
  EXPECT_TRUE(has_rows(load(table), {sample.table}));
}

ZIPFLOW_ON_GPUS(Schedules);

}  // namespace
}  // namespace zipflow::testing
