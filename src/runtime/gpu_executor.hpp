// Carries out a load on a GPU: copies pieces on one stream, and decodes them on others.
// The link is the bottleneck, so it starts first, and everything else is done while it is busy.
#pragma once

#include <deque>

#include "runtime/feeder.hpp"

namespace zipflow::detail {

class GpuLoad {
 public:
  // Starts the first copies.
  GpuLoad(const Source& source, std::span<const Fetch> fetches, Card& card, const OutputMemory& memory,
          const LoadOptions& options, const Tuning& tuning);

  // Nothing that it queued is still running when it returns or throws. It uses up the work's tasks.
  void run(Work& work);
  // Afterwards. One kernel may be listed several times.
  std::vector<KernelUse> kernels() const;

 private:
  // Pieces that are lowered together.
  struct Stretch {
    Memory workspace;
    Launches launches;
  };

  std::size_t end_of_stretch(std::size_t first) const;
  const Launches& prepare(const Work& work, Launches lowered, const Tracks& tracks);
  void send_and_decode(const Launches& launches, const Tracks& tracks, std::size_t first, std::size_t end);

  const Source& source_;
  std::span<const Fetch> fetches_;
  Card& card_;
  const OutputMemory& memory_;
  const LoadOptions& options_;
  const Tuning& tuning_;
  const Pieces pieces_;
  // The feeder's stream is drained before the memory above it goes.
  Memory ring_;
  std::deque<Stretch> stretches_;
  std::span<u8> scratch_;                         // the latest
  std::vector<std::vector<OwnedEvent>> decoded_;  // by piece and track
  std::optional<Feeder> feeder_;
};

// What a load needs beside its output, under this memory limit.
u64 gpu_working_bytes(const Source& source, std::span<const Fetch> fetches, const Work& work, Card& card,
                      const Tuning& tuning, u64 memory_limit);

}  // namespace zipflow::detail
