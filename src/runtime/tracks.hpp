// A piece's kernels are many and short, and one at a time they would not fill the card. So columns that have
// nothing to do with each other are decoded on different tracks, each a stream.
#pragma once

#include "runtime/work.hpp"

namespace zipflow::detail {

inline constexpr u32 most_tracks = 4;

// A track for each task, numbered from 0 with no gaps. A column keeps to one, with all that it needs.
std::vector<u8> assign_tracks(const Work& work, u32 count = most_tracks);

inline u32 track_count(std::span<const u8> tracks) {
  return tracks.empty() ? 1 : 1 + std::ranges::max(tracks);
}

// What is queued on `stream` from now on runs after what `leader` holds so far, its allocations included.
void follow(Gpu& gpu, Stream stream, Stream leader);

// The streams that it borrows have finished by the time that it is gone.
class Tracks {
 public:
  Tracks(Card& card, std::optional<Stream> first, u32 count);

  std::size_t count() const { return streams_.size(); }
  Stream operator[](u32 track) const { return streams_[track]; }
  // Every track waits for the event, or for what `leader` holds so far.
  void wait(Event event) const;
  void follow(Stream leader) const;
  // `follower` waits for what every track holds so far.
  void lead(Stream follower) const;
  // An event for each track.
  std::vector<OwnedEvent> record() const;

 private:
  Gpu& gpu_;
  std::vector<OwnedStream> borrowed_;
  std::vector<Stream> streams_;
};

}  // namespace zipflow::detail
