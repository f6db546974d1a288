// Parts of runs, and what is known of them.
#pragma once

#include "live/rows.hpp"
#include "live/runs.hpp"

namespace zipflow::detail::live {

// Bytes that are coded alike. It may go on into the runs that follow its own on both sides of the link.
struct Stretch {
  const Run* run = nullptr;
  u64 offset = 0;
  u64 bytes = 0;
  wire::Plan plan{};
  float share = 1;        // of its bytes that are expected to cross, if it is coded
  bool copyable = false;  // by the GPU, with no help from the CPU

  u8* to() const { return run->to + offset; }
  const u8* from() const { return run->from + offset; }

  // These take up to `most` bytes away, and cut at a multiple of `made_alignment`.
  Stretch take_front(u64 most) {
    Stretch front = *this;
    if (most < bytes) front.bytes = align_down(most, made_alignment);
    offset += front.bytes;
    bytes -= front.bytes;
    return front;
  }
  Stretch take_back(u64 most) {
    Stretch back = *this;
    *this = back.take_front(align_up(bytes - std::min(most, bytes), made_alignment));
    return back;
  }
};

}  // namespace zipflow::detail::live
