// The options of one load or scan, and how its results reach Python.
#pragma once

#include "feed.hpp"

namespace zipflow::python {

struct LoadRequest {
  LoadOptions options;
  std::stop_source stop;
  std::shared_ptr<LendingAllocator> lender;  // null on the CPU, which has no streams

  ArrowData lend(const Batch& batch) const;
  // The feed keeps the stream's owner, which may be None, and whatever else the reader points at.
  Feed lend(BatchReader reader, nb::handle stream_owner, std::shared_ptr<const void> inputs = nullptr) const;
};

}  // namespace zipflow::python
