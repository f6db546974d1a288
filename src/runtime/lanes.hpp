// A piece's kernels are many and short, and one at a time they would not fill the card. So columns that have
// nothing to do with each other are decoded in different lanes, each a stream.
#pragma once

#include "runtime/work.hpp"

namespace zipflow::detail {

inline constexpr u32 most_lanes = 4;

// A lane for each task, numbered from 0 with no gaps. A column keeps to one, with all that it needs.
std::vector<u8> assign_lanes(const Work& work);

// Lane 0 is the caller's stream.
class Lanes {
 public:
  Lanes(Card& card, Stream first, u32 count);

  Stream operator[](u32 lane) const { return streams_[lane]; }
  // Every lane waits for the event, or for what `leader` holds so far.
  void wait(Event event) const;
  void follow(Stream leader) const;
  // `follower` waits for what every lane holds so far.
  void lead(Stream follower) const;

 private:
  Gpu& gpu_;
  std::vector<OwnedStream> borrowed_;
  std::vector<Stream> streams_;
};

}  // namespace zipflow::detail
