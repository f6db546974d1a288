// Every fuzz target, with no fuzzer: its seeds, the inputs that once found a fault, and mutations of those
// that are the same in every run.
#include <fmt/format.h>

#include "fuzz/mutations.hpp"
#include "fuzz/target.hpp"

namespace zipflow::testing::fuzz {

void PrintTo(const Subject& subject, std::ostream* out) { *out << subject.name(); }

namespace {

// Returns whether the library took it.
bool run_and_report(const Subject& subject, const Block& input) {
  try {
    return subject.run(input);
  } catch (const std::exception& fault) {
    ADD_FAILURE() << fmt::format("{}\non the input {:02x}", fault.what(), fmt::join(input, ""));
    return false;
  }
}

using Fuzz = ::testing::TestWithParam<Subject>;

TEST_P(Fuzz, FindsNoFault) {
  const Subject& subject = GetParam();
  const FakeCard card;
  const Inputs inputs = subject.first_inputs();
  const u64 taken =
      std::ranges::count_if(inputs, [&](const Block& one) { return run_and_report(subject, one); });
  EXPECT_GT(2 * taken, subject.target.seeds().size()) << "mutations of seeds that are refused reach little";

  stop_compiling(*card.gpu());
  Random random(1);
  for (u64 left = (subject.device == Device::cpu() ? 300 : 20) * test_scale(); left > 0; --left)
    run_and_report(subject, mutated(random.pick(inputs), random));
}

std::string name_of_test(const ::testing::TestParamInfo<Subject>& test) {
  std::string name = test.param.name();
  std::ranges::replace(name, '.', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Each, Fuzz, ::testing::ValuesIn(all_subjects()), name_of_test);

}  // namespace
}  // namespace zipflow::testing::fuzz
