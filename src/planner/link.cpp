#include "planner/link.hpp"

#include <cmath>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

struct Link {
  double speed;  // in bytes a picosecond, which are TB/s
  // The share of decoding that is charged for. Some always shows, after the last copy.
  double least_exposed;
  double most_exposed;
};

// PCIe 5 is measured, and NVLink-C2C is as specified. A file for PCIe also crosses disks and networks, so it
// never gives up many bytes for time. Resident data is read at three times this speed, with no overlap, but
// the memory that it takes is the reason for packing it.
Link link_of(Target target) {
  switch (target) {
    case Target::pcie:
      return {0.055, 1.0 / 32, 1.0 / 8};
    case Target::fast_link:
      return {0.45, 1.0 / 32, 1};
    case Target::resident:
      return {1, 1, 1};
  }
  fail(ErrorCode::invalid_argument, "unknown target {}", static_cast<int>(target));
}

}  // namespace

// The longer of two times that are only estimates is modelled as (copy^6 + decode^6)^(1/6), whose slopes give
// the rate at which to trade them. Powers of two keep plans steady as the estimates wander.
Prices prices_for(Target target, Effort row, double raw_bytes) {
  const Link link = link_of(target);
  const double copy_time = std::max(row.bytes / link.speed, 1e-3);
  const double decode_time = row.decode_time + raw_bytes / write_speed;
  const double exposed =
      std::clamp(std::pow(decode_time / copy_time, 5), link.least_exposed, link.most_exposed);
  return {link.speed * std::exp2(std::round(std::log2(exposed)))};
}

}  // namespace zipflow::detail
