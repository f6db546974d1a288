// Whether compressing is worth its time on this machine. All but `measure_speeds` are pure functions.
#pragma once

#include "spill/workspace.hpp"

namespace zipflow::detail {

// Raw bytes a second.
struct Speeds {
  double link = 0;
  double encode = 0;
  double decode = 0;
};

// A *share* is the part of its bytes that data keeps when it is compressed. Beyond this one, it is noise.
inline constexpr double largest_useful_share = 0.95;

// The largest share at which compressing beats a plain move to the host: 0 if it never does.
double largest_share_before_host(const MemoryTraits& traits, const Speeds& speeds);

// Takes a few milliseconds.
Speeds measure_speeds(Workspace& workspace);

// Remembers that a buffer did not compress. It is sampled again after one lease, then two, then four.
class Backoff {
 public:
  bool allows(double largest_share) const { return leases_left_ == 0 || share_ <= largest_share; }
  void count_lease() { leases_left_ -= leases_left_ == 0 ? 0 : 1; }
  void count_failure(double share) {
    share_ = share;
    leases_left_ = pause_;
    pause_ = std::min(2 * pause_, longest_pause);
  }

 private:
  static constexpr u32 longest_pause = 32;

  double share_ = 0;
  u32 leases_left_ = 0;
  u32 pause_ = 1;
};

}  // namespace zipflow::detail
