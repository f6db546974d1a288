// Threads on streams of their own that check, rewrite, replace, prefetch and spill buffers, and free memory.
#pragma once

#include "support/spill_rig.hpp"

namespace zipflow::testing {

struct SpillStress {
  unsigned threads = 16;
  detail::u64 largest_buffer = 0;
  detail::u64 live_bytes = 0;
  std::function<bool(detail::u64 steps)> is_done;  // for one thread
  std::function<RawBytes(detail::u64 size, detail::u64 seed)> make_bytes;
  std::function<void()> when_ready = [] {};  // the streams exist, and no buffer does yet

  // Returns the number of buffers that were checked.
  detail::u64 run(const SpillManager& manager, detail::Backend& backend) const;
};

}  // namespace zipflow::testing
