// Finds nvCOMP's best configuration for a round trip of one buffer that is on the GPU.
//
// Every codec and option runs on the whole buffer in its usual chunk size. The leaders under each cost then
// run in all the other sizes.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "peer/batch.hpp"

namespace zipflow::bench {

// What a configuration is chosen for.
struct TripCost {
  // Milliseconds for a byte to the host and back from it: 0 where the bytes stay on the GPU.
  double out = 0;
  double back = 0;
  // There, whether it must free nearly as much as any quick configuration does, or only really compress.
  bool dense = false;
};

struct Runner {
  Codec codec;
  double encode_ms = 0;
  double decode_ms = 0;
  std::size_t stored_bytes = 0;
};

class Race {
 public:
  Race(const Gpu& gpu, Bytes buffer, unsigned width, const std::vector<TripCost>& costs);

  // The best first, and those that do not free enough last.
  std::vector<const Runner*> ranking(const TripCost& cost) const;

 private:
  void enter(const Gpu& gpu, const Codec& codec);

  Bytes buffer_;
  std::set<std::string> entered_;
  std::deque<Runner> runners_;
};

}  // namespace zipflow::bench
