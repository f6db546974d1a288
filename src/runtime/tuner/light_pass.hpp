// The tuning that a large load does by itself, once for each kernel.
#pragma once

#include <map>

#include "runtime/launches.hpp"

namespace zipflow::detail {

// False if the options or ZIPFLOW_TUNE turn it off.
bool may_tune(const LoadOptions& options);

// Adds up the work of a load, or of a reader's batches.
class LightPass {
 public:
  void count(std::span<const KernelUse> kernels);
  // After a batch that holds `output_bytes` of the device's memory. Once the work is large, it tunes the
  // kernels that are new to the card. It fails only if the caller cancels.
  void run_if_due(const std::shared_ptr<const Source>& source, const Selection& selection, Card& card,
                  const LoadOptions& options, u64 output_bytes);

 private:
  void run(const std::shared_ptr<const Source>& source, const Selection& sample, Card& card,
           const LoadOptions& options);

  std::map<std::string_view, KernelUse> untuned_;  // by generic source
  u64 decoded_bytes_ = 0;
};

}  // namespace zipflow::detail
