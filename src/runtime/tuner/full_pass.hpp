// The tuning that is asked for: every kernel that takes any time, the load's pipeline, and the card's speeds.
#pragma once

#include <chrono>

#include "runtime/tuner/sample_table.hpp"
#include "zipflow/tune.hpp"

namespace zipflow::detail {

struct PassSizes {
  SampleSize sample;
  u64 rehearsal_bytes = 4096 * mebibyte;
  // After this, candidates that are not compiled yet are left out, so that few cores cannot make a pass long.
  std::chrono::seconds search_time{32};
};

// `options.device` is a GPU. With no tables it tunes the kernels of the sample table.
TuneReport run_full_pass(std::span<const std::shared_ptr<const Source>> tables, const LoadOptions& options,
                         const PassSizes& sizes = {});

// The most of the device's memory that a pass may take now.
u64 room_to_tune(Card& card, u64 memory_limit);
// In bytes a second, from pinned memory.
double measure_link(Card& card, const LoadOptions& options = {});
// Of the link and of decoding the sample table. The card keeps them.
GpuSpeeds measure_speeds(const std::shared_ptr<const Source>& sample, const LoadOptions& options);

}  // namespace zipflow::detail
