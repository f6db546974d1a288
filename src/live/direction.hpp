// What differs between the two ways across the link. Any number of threads call at once, each with its own
// piece.
#pragma once

#include "device/recorder.hpp"
#include "live/piece.hpp"
#include "live/settings.hpp"

namespace zipflow::detail::live {

// Where the CPU can read some parts of runs.
struct Samples {
  std::vector<const u8*> addresses;
  std::shared_ptr<void> owner;
};

class Direction {
 public:
  virtual ~Direction() = default;

  virtual bool leaves_host() const = 0;
  const u8* on_host(const Stretch& part) const { return leaves_host() ? part.from() : part.to(); }
  const u8* on_gpu(const Stretch& part) const { return leaves_host() ? part.to() : part.from(); }

  virtual Samples read(std::span<const Stretch> samples) = 0;
  // The part fits the piece's room.
  virtual void add(Piece& piece, const Stretch& part) = 0;
  // Up to `wire::most_pieces`. A lane is always the same stream. Called by one thread at a time.
  virtual void queue(std::span<Piece* const> pieces, u32 lane, Stream stream) = 0;
  // For a piece whose queued work is done. Returns the bytes that crossed for it.
  virtual u64 conclude(const Piece& piece) = 0;
};

// One launch starts while the one before it ends.
inline constexpr u32 piece_lanes = 2;

std::unique_ptr<Direction> make_upload(const std::shared_ptr<Card>& card, const Settings& settings,
                                       const TransferOptions& options);
std::unique_ptr<Direction> make_download(const std::shared_ptr<Card>& card);

}  // namespace zipflow::detail::live
