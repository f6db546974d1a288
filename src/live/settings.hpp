// The choices of a live transfer that change only its speed.
#pragma once

#include <optional>

#include "base/numbers.hpp"

namespace zipflow::detail::live {

struct Settings {
  // What a thread fills at a time. A power of two, of at least 64 KiB.
  u64 piece_bytes = 2 * mebibyte;
  // Whether the decoding kernel reads a piece across the link, or a copy brings it first.
  bool reads_directly = true;
  // What a sample stands for, and what a thread takes at a time. The other sizes follow from it.
  u64 grain = mebibyte;
  // If not, every byte goes through the CPU's coders, whatever that costs.
  bool adapts = true;
  // Whether it leaves more to plain copies after its threads have lost their cores.
  bool heeds_contention = true;
};

// Makes every transfer of the process use these settings while it lives, for tests and benchmarks. Make and
// drop it while none runs.
class ForcedSettings {
 public:
  explicit ForcedSettings(Settings settings) { current = settings; }
  ~ForcedSettings() { current.reset(); }
  ForcedSettings(const ForcedSettings&) = delete;
  ForcedSettings& operator=(const ForcedSettings&) = delete;

  static inline std::optional<Settings> current;
};

}  // namespace zipflow::detail::live
