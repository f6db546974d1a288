// What a plan costs: the bytes that cross the link, and the time that a GPU takes to decode them.
#pragma once

#include "format/plan.hpp"
#include "zipflow/pack.hpp"

namespace zipflow::detail {

// Of a GPU to its own memory, in bytes a picosecond.
inline constexpr double write_speed = 3.25;
inline constexpr double picoseconds_a_second = 1e12;
// Of the machine that this and the encodings' times were measured on. The tuner measures the real one's.
inline constexpr GpuSpeeds assumed_speeds{.link_bytes_per_second = 55e9, .decode_factor = 1};

struct Effort {
  double bytes = 0;
  double decode_time = 0;  // in picoseconds, beyond that of writing the values
};

// The rate at which a plan trades time for size. The planner sets it for the link; see planner/link.hpp.
struct Prices {
  double bytes_per_picosecond = 0;

  double of(Effort effort) const { return effort.bytes + bytes_per_picosecond * effort.decode_time; }
};

Effort effort(const Plan& plan);
// In bytes.
inline double cost(const Plan& plan, Prices prices) { return prices.of(effort(plan)); }

}  // namespace zipflow::detail
