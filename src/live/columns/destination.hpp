// The buffers of a transfer's result, laid out as a load's are, and the runs that fill them.
#pragma once

#include "frames/arrays/survey.hpp"
#include "live/runs.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {

class Destination {
 public:
  // The device is not automatic.
  Destination(Device device, const TransferOptions& options);

  // Gives the array its next buffer, a block of its own.
  u8* add_buffer(OutputArray& array, u64 size) const;
  // Gives an array of views copies of these data buffers, all in one block, and then their sizes.
  void add_view_data(OutputArray& array, std::span<const HeldBuffer> data);

  std::vector<Run> runs;

 private:
  Memory allocate(u64 size) const;

  Device device_;
  OutputMemory memory_;
  bool is_callers_memory_;
};

// Throws `invalid_argument` if no array can be that large.
u64 add_counts(u64 one, u64 other);

// What the producer has counted, if it has and the count is of these very rows.
std::optional<u64> stated_nulls(const ArrayShape& shape);

}  // namespace zipflow::detail
