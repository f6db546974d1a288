// For tests of live transfers: bytes that their plans suit, and host memory of either kind.
#pragma once

#include "device/card.hpp"
#include "live/settings.hpp"
#include "support/patterns.hpp"

namespace zipflow::testing {

// With these, a few hundred KiB go through all that a large transfer does.
inline live::Settings small_settings(live::Settings settings = {}) {
  settings.piece_bytes = 64 * kibibyte;
  settings.grain = 16 * kibibyte;
  settings.heeds_contention = false;  // or what crosses would depend on the machine's load
  return settings;
}

Block elements_of(const Values& values, u32 width);
// `size` bytes of elements that differ in `bits` bits above `zeros`, around the point where they wrap.
Block ranged_elements(u64 size, u32 width, u32 bits, u32 zeros = 0);
// Each element has the one a row above added to it.
Block summed_by_lane(Block bytes, u32 width);
Block added_to_each(Block bytes, u32 width, u64 addend);
// Stretches of every pattern, width and length.
Block mixed_bytes(u64 size, Random& random);

// They start `offset` into a block and end with it. With no card, nothing is pinned.
class HostBytes {
 public:
  HostBytes(const std::shared_ptr<Card>& card, bool pinned, const Block& bytes, u64 offset = 0);

  u8* data() const { return bytes_.data(); }
  Block read() const { return {bytes_.begin(), bytes_.end()}; }

 private:
  Memory memory_;
  std::span<u8> bytes_;
};

}  // namespace zipflow::testing
