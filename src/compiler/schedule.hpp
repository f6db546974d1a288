// How a kernel's work is laid over threads. Any schedule gives the same bytes.
#pragma once

#include <string>

#include "compiler/limits.hpp"
#include "ir/graph.hpp"

namespace zipflow::detail {

struct Schedule {
  u32 threads = 0;         // in a block; a tile divided by this is each thread's loop count
  u32 scan_values = 0;     // adjacent values that a thread takes in a round of a scan
  u32 store_units = 0;     // 16-byte units that a thread computes before it stores one
  u32 tiles = 0;           // that a block decodes in turn
  u32 registers = 0;       // that a thread may have, which sets the blocks on a processor; 0 for no bound
  u32 shared_percent = 0;  // of a processor's shared memory, the rest being cache; 0 for the driver's choice

  auto operator<=>(const Schedule&) const = default;
};

// A member of a schedule, and the values that it may have.
struct Knob {
  u32 Schedule::*member;
  std::vector<u32> values;
};

const std::array<Knob, 6>& all_knobs();

// Good with no tuning. What is not 0 in `forced` is taken over; it throws if no card allows that.
Schedule pick_schedule(const Shape& kernel, const CardLimits& limits, const Schedule& forced = {});

// Whether the card can run it. Any numbers may be asked about.
bool is_valid(const Shape& kernel, const Schedule& schedule, const CardLimits& limits);
// An upper bound, which the generated source asserts for the longest rounds.
u32 shared_bytes_of(const Shape& kernel, const Schedule& schedule);
// The most threads that one processor can hold at once. The schedule is valid.
u32 resident_threads(const Shape& kernel, const Schedule& schedule, const CardLimits& limits);
// That a processor must hold for a thread to keep within its registers, or 0.
u32 least_blocks(const Schedule& schedule);

// The valid schedules that differ from `from` in that knob, and that change what this kernel does. A bound on
// registers that no longer fits is dropped.
std::vector<Schedule> turn_knob(const Shape& kernel, const Schedule& from, const Knob& knob,
                                const CardLimits& limits);
std::vector<Schedule> every_schedule(const Shape& kernel, const CardLimits& limits);

// The most demanding of its stages' patterns.
Pattern pattern_of(const Shape& kernel);
std::string describe_schedule(const Shape& kernel, const Schedule& schedule);

}  // namespace zipflow::detail
