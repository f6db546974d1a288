#include "spill/policy.hpp"

#include <chrono>

namespace zipflow::detail {
namespace {

// PCIe is so much slower than the kernels that a figure below this comes from a card that was busy.
constexpr double least_share_on_pcie = 0.85;

constexpr u64 first_trial_bytes = 8 * kibibyte;
constexpr u64 trial_growth = 16;
// A trial that takes this long is no longer made of launches and waits.
constexpr double telling_seconds = 1e-4;
constexpr u32 trial_rounds = 2;
constexpr u32 trial_repeats = 2;
constexpr u32 trial_value_bits = 18;

// For one run of the work that `queue` queues.
template <class Queue>
double best_seconds(Workspace& workspace, const Queue& queue) {
  double best = std::numeric_limits<double>::max();
  for (u32 round = 0; round < trial_rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (u32 repeat = 0; repeat < trial_repeats; ++repeat) queue();
    workspace.backend().finish_stream(workspace.stream());
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best / trial_repeats;
}

Speeds speed_trial(Workspace& workspace, u64 bytes) {
  Backend& backend = workspace.backend();
  Stream stream = workspace.stream();
  const Memory host = backend.allocate_pinned(bytes);
  const StreamGuard guard(backend, stream);
  for (u64 at = 0; at < bytes; at += sizeof(u64))
    store_at(host.get() + at, at * golden_ratio >> (64 - trial_value_bits));
  const std::span<u8> raw = workspace.reserve().first(bytes);
  const std::span<u8> room = workspace.reserve().subspan(bytes);

  const double link = best_seconds(workspace, [&] { backend.copy(raw.data(), host.get(), bytes, stream); });
  const Sampled input = workspace.sample(raw, sizeof(u64));
  const double encode = best_seconds(workspace, [&] {
    workspace.encode(input, {0, bytes}, room, 0, stream);
  });
  const std::span<u8> frame = room.first(workspace.frame_size());
  const double decode = best_seconds(workspace, [&] { workspace.decode(frame, raw, stream); });
  return {bytes / link, bytes / encode, bytes / decode};
}

}  // namespace

// A round trip through the codec saves the link a round trip of the bytes that it sheds. That holds whether
// the rest then stays on the device, in place of other bytes that would have to move, or moves too.
double largest_share_before_host(const MemoryTraits& traits, const Speeds& speeds) {
  if (traits.shared_with_host) return largest_useful_share;
  const double share = 1 - (1 / speeds.encode + 1 / speeds.decode) / (2 / speeds.link);
  return std::clamp(share, traits.coherent_link ? 0 : least_share_on_pcie, largest_useful_share);
}

Speeds measure_speeds(Workspace& workspace) {
  // The frame needs a little more room than its input may.
  const u64 most = workspace.reserve().size() / 2 - first_trial_bytes;
  for (u64 bytes = first_trial_bytes;; bytes = std::min(bytes * trial_growth, most)) {
    const Speeds speeds = speed_trial(workspace, bytes);
    if (bytes == most || bytes / speeds.decode > telling_seconds) return speeds;
  }
}

}  // namespace zipflow::detail
