// What the subjects of the `spill` suite share: their input, and how a round trip is timed.
#pragma once

#include <functional>
#include <vector>

#include "gpu/gpu.hpp"
#include "report.hpp"
#include "spill/cases.hpp"

namespace zipflow::bench {

// One data set, on the host as the reference, with room for it in the GPU's arena.
class SpillInput {
 public:
  SpillInput(const Gpu& card, std::vector<RawBuffer> buffers, unsigned timed_runs);

  std::uint64_t bytes() const { return total_bytes(host); }
  // Copies the reference to one block for each buffer.
  void upload(const std::vector<Bytes>& blocks) const;
  // Memory on the host for `tier`, which is pinned or pageable. Every page has been touched.
  Bytes landing(Tier tier) const { return (tier == Tier::pinned ? pinned_ : pageable_).bytes(); }

  const Gpu& gpu;
  const std::vector<RawBuffer> host;
  const unsigned runs;
  const Arena::Scope scope{gpu.arena()};
  const std::vector<Bytes> device = gpu.arena().take_like(host);

 private:
  HostBuffer pinned_;
  HostBuffer pageable_;
  std::vector<Pin> pins_;
};

// Each run starts from what the last one restored, so a check at the end covers them all.
struct RoundTrip {
  std::function<void()> out;
  std::function<void()> between;  // not timed: it destroys what `back` must restore
  std::function<void()> back;
};

// By the host's clock, each direction up to a wait for the GPU's stream. The directions' own medians are
// the fields `out_ms` and `back_ms`.
Result time_round_trip(const SpillInput& input, const RoundTrip& trip);

// Sets the stored bytes, and the fields for what they save on the GPU and take on the host.
void set_sizes(Result& result, std::uint64_t on_gpu, std::uint64_t on_host);

// A copy to the host and back.
Result measure_raw_spill(const SpillInput& input, Tier tier);

}  // namespace zipflow::bench
