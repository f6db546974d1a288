// nvCOMP's round trips at their best.
//
// All memory is allocated ahead, and it is told each buffer's element width. It writes every chunk to a
// place of the worst case's size, so nothing is freed or can be sent until the chunks are packed: that step
// is given to it for nothing. Copies overlap with its kernels in both directions.
#pragma once

#include <map>

#include "spill/nvcomp_race.hpp"
#include "spill/round_trip.hpp"

namespace zipflow::bench {

class NvcompSpill {
 public:
  // Races the configurations on every buffer, for these routes.
  NvcompSpill(const SpillInput& input, const std::vector<Route>& routes);

  // See `TripCost` for `dense`.
  Result measure(Tier tier, bool dense = false) const;

 private:
  const SpillInput& input_;
  std::map<Tier, TripCost> costs_;
  std::deque<Race> races_;  // by buffer
};

}  // namespace zipflow::bench
