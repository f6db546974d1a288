// ZipFlow's round trips: through a manager, and by the bare calls.
#pragma once

#include "spill/round_trip.hpp"
#include "zipflow/spill.hpp"

namespace zipflow::bench {

// What happens to the freed memory before a timed restore. It is always reused before the one that is
// verified.
enum class Meanwhile {
  idle,
  reused,   // another buffer takes all of it and writes over it
  trimmed,  // it goes back to the driver, which is timed apart
};

enum class Room {
  none,    // the budget is the input's size, and a slab for each further buffer
  plenty,  // the pool can hold it both raw and compressed, and more
};

// An input whose buffers are untyped handles of a manager that holds nothing else.
class ManagedInput {
 public:
  ManagedInput(const SpillInput& input, Room room);

  Result measure(Tier tier, Meanwhile meanwhile) const;
  // Asks `try_free` for as much as compressing frees.
  Result measure_try_free() const;

 private:
  Result measure(const std::function<void()>& out, Meanwhile meanwhile) const;
  // The part of the pool that cannot be allocated.
  std::uint64_t taken_bytes() const;
  void spill(Tier tier) const;
  std::vector<SpillLease> lease() const;
  // Throws if the rest of the budget cannot be had without spilling more.
  void overwrite_free_memory() const;

  const SpillInput& input_;
  const Stopwatch start_;
  const SpillManager manager_;
  const double start_ms_ = start_.ms();
  std::vector<SpillHandle> handles_;
};

// `compress` and `decompress`, checksums included, with output and scratch allocated ahead.
Result measure_bare_calls(const SpillInput& input);

}  // namespace zipflow::bench
