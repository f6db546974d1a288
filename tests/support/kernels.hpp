// For tests of generated kernels: loads under forced schedules, and the real compiler.
#pragma once

#include "base/thread_pool.hpp"
#include "device/nvrtc.hpp"
#include "runtime/loader.hpp"
#include "runtime/prepared_load.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {

inline Data load_tuned(const Packed& packed, const Tuning& tuning) {
  PreparedLoad prepared(packed, {}, tuning);
  prepared.launch();
  prepared.check();
  return read_batch(make_batch({prepared.work().schema, prepared.work().output, 0, Device::cuda()}));
}

// With `only_extremes`, just the fewest and the most values for each count of threads. The other knobs take
// their values in turn.
inline std::vector<Tuning> many_schedules(bool only_extremes) {
  std::vector<Tuning> tunings;
  for (unsigned threads = 32; threads <= 512; threads *= 2) {
    for (unsigned values = 1; threads * values <= max_round_size; values *= 2) {
      if (only_extremes && values > 1 && threads * values < max_round_size) continue;
      Schedule schedule;
      for (const Knob& knob : all_knobs())
        schedule.*knob.member = knob.values[tunings.size() % knob.values.size()];
      schedule.threads = threads;
      schedule.scan_values = values;
      tunings.push_back({.forced = schedule});
    }
  }
  return tunings;
}

class RealCompiler : public ::testing::Test {
 protected:
  static const Nvrtc& nvrtc() { return Nvrtc::find(13); }

  // The source is the same for all, so one of them is enough to put it through the whole optimiser.
  static void compile_for_every_architecture(const std::vector<std::string>& sources) {
    using enum Nvrtc::Optimization;
    const std::array architectures{80, 89, 90, 100, 120};
    ThreadPool(0).run(sources.size() * architectures.size(), [&](std::size_t i) {
      const int architecture = architectures[i % architectures.size()];
      const std::string cubin =
          nvrtc().compile(sources[i / architectures.size()], architecture, architecture == 90 ? full : light);
      EXPECT_TRUE(cubin.starts_with("\177ELF"));
    });
  }

  void SetUp() override {
    const std::optional<Error> error = error_of([] { nvrtc(); });
    if (!error) return;
    const char* ci = std::getenv("CI");
    ASSERT_FALSE(ci != nullptr && std::string_view(ci) == "true") << error->what();
    GTEST_SKIP() << error->what();
  }
};

}  // namespace zipflow::testing
