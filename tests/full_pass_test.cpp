// The tuner on a real GPU, where a candidate that is rejected is a kernel with a fault.
#include "runtime/tuner/full_pass.hpp"

#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

class FullPassOnACard : public BackendTest {
 protected:
  // No other test sees what this card learns.
  static void use_a_new_card() {
    const auto card = open_real_card();
    if (is_small()) card->piece_sizes = {4 * kibibyte, 16 * kibibyte};
    Card::substitute(0, card);
  }
};

// A small table has its pipelines raced, but its kernel is not worth timing.
TEST_P(FullPassOnACard, RejectsNoCandidateAndChangesNoValue) {
  use_a_new_card();
  Sample sample;
  sample.options.row_group_rows = by_backend(0, 2, 128) * tile_size;
  const Values values = values_of(16 * sample.options.row_group_rows,
                                  [](u64 row, u64 noise) { return 256 * row + noise % 200; });
  sample.add(numbers("rising", "l", values), "delta(bitpack)");
  const Table table = open_packed(pack_sample(sample));
  const PassSizes sizes = is_small() ? PassSizes{.sample = {tile_size, 2}} : PassSizes();

  std::set<std::string> raced;
  for (const TunedSetting& setting :
       run_full_pass({&table_source(table), 1}, {.device = device()}, sizes).settings) {
    EXPECT_EQ(setting.rejected, 0U) << setting.subject;
    if (setting.candidates > 1) raced.insert(setting.kind);
  }
  EXPECT_TRUE(raced.contains("pipeline"));
  EXPECT_EQ(raced.contains("grouped"), !is_small());
  EXPECT_TRUE(has_rows(load(table), {sample.table}));
}

INSTANTIATE_TEST_SUITE_P(RealGpu, FullPassOnACard, ::testing::Values(Backend::gpu));

}  // namespace
}  // namespace zipflow::testing
