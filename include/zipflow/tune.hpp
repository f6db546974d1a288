// Fitting kernels and pipelines to a card by timing them. What is found is kept on disk, and changes only the
// speed of later loads and transfers.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "zipflow/pack.hpp"
#include "zipflow/table.hpp"

namespace zipflow {

// One thing that was tuned. The texts are for people, and may change between releases.
struct TunedSetting {
  std::string kind;     // a kernel's pattern ("parallel", "grouped" or "serial"), or "pipeline"
  std::string subject;  // which kernel or pipeline
  std::string before;   // the card's default
  std::string after;    // what is used from now on
  double seconds_before = 0;
  double seconds_after = 0;
  std::size_t candidates = 0;
  std::size_t rejected = 0;  // of those: gave other bytes, or could not be compiled or run
};

struct TuneReport {
  Device device;
  std::vector<TunedSetting> settings;
  GpuSpeeds speeds;
  std::string folder;  // where the results are kept; empty if they last only as long as the process
  double seconds = 0;
};

// The full pass, which also fills the kernel cache. It tunes the kernels that loading `tables` with `options`
// takes, or with no tables those of common plans. Throws `no_device` without a GPU.
TuneReport tune(std::span<const Table> tables = {}, const LoadOptions& options = {});

// As `tune` found them, or else measured now. Throws `no_device` without a GPU.
GpuSpeeds measured_speeds(Device device = {});

}  // namespace zipflow
