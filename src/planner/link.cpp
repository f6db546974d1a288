#include "planner/link.hpp"

#include <cmath>

#include "base/error.hpp"

namespace zipflow::detail {
namespace {

// PCIe 5 is measured, and NVLink-C2C is as specified. A file for PCIe also crosses disks and networks, so it
// never gives up many bytes for time. Resident data is read at three times this speed, with no overlap, but
// the memory that it takes is the reason for packing it.
Route route_of(Target target, GpuSpeeds speeds) {
  switch (target) {
    case Target::pcie:
      return {speeds, 1.0 / 32, 1.0 / 8};
    case Target::fast_link:
      speeds.link_bytes_per_second = 450e9;
      return {speeds, 1.0 / 32, 1};
    case Target::resident:
      speeds.link_bytes_per_second = picoseconds_a_second * speeds.decode_factor;
      return {speeds, 1, 1};
  }
  fail(ErrorCode::invalid_argument, "unknown target {}", static_cast<int>(target));
}

}  // namespace

Route route_for(const PackOptions& options) {
  const GpuSpeeds speeds = options.speeds.value_or(assumed_speeds);
  if (!are_plausible(speeds)) {
    fail(ErrorCode::invalid_argument, "no machine has a link of {} bytes a second and a decode factor of {}",
         speeds.link_bytes_per_second, speeds.decode_factor);
  }
  const Route route = route_of(options.target, speeds);
  // A link that was measured is the one that the bytes will take, whatever its kind.
  return options.speeds && options.target != Target::resident ? Route{speeds, route.least_exposed, 1} : route;
}

bool are_plausible(const GpuSpeeds& speeds) {
  constexpr double spread = 1e4;
  const auto is_near = [&](double GpuSpeeds::*speed) {
    return speeds.*speed >= assumed_speeds.*speed / spread && speeds.*speed <= assumed_speeds.*speed * spread;
  };
  return is_near(&GpuSpeeds::link_bytes_per_second) && is_near(&GpuSpeeds::decode_factor);
}

// The longer of two times that are only estimates is modelled as (copy^6 + decode^6)^(1/6), whose slopes give
// the rate at which to trade them. Powers of two keep plans steady as the estimates wander.
Prices prices_for(const Route& route, Effort row, double raw_bytes) {
  const double link_speed = route.speeds.link_bytes_per_second / picoseconds_a_second;
  const double copy_time = std::max(row.bytes / link_speed, 1e-3);
  const double decode_time = (row.decode_time + raw_bytes / write_speed) / route.speeds.decode_factor;
  const double exposed =
      std::clamp(std::pow(decode_time / copy_time, 5), route.least_exposed, route.most_exposed);
  return {link_speed * std::exp2(std::round(std::log2(exposed))) / route.speeds.decode_factor};
}

}  // namespace zipflow::detail
