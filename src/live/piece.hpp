// A block of the pinned ring, which one thread fills with tiles. Tiles grow down from a line, and their
// payloads up from it, so what is in use is always one range.
#pragma once

#include "live/stretch.hpp"

namespace zipflow::detail::live {

class Piece {
 public:
  Piece(Card& card, u64 bytes) : memory_(card.borrow_pinned(bytes)), line_(bytes / 32), size_(bytes) {}

  std::span<wire::Tile> tiles() const { return {reinterpret_cast<wire::Tile*>(payloads()) - count_, count_}; }
  u8* payloads() const { return memory_.get() + line_; }
  std::span<const u8> in_use() const { return {reinterpret_cast<u8*>(tiles().data()), payloads() + used_}; }

  // How many bytes of one stretch are sure to fit.
  u64 room() const;
  void clear();

  // Cuts a part into tiles, and calls add(tile, offset within the part, payload) for each. That returns the
  // rows of payload to keep.
  template <class Add>
  void add_tiles(const Stretch& part, u8* on_gpu, const u8* on_host, const Add& add) {
    for (u64 done = 0; done < part.bytes;) {
      wire::Tile tile = first_tile(part.plan, on_gpu + done, on_host + done, part.bytes - done);
      tile.payload = used_;
      used_ += align_up(add(tile, done, payloads() + used_) * wire::row_bytes, payload_alignment);
      done += tile.bytes;
      ++count_;
      tiles().front() = tile;
    }
  }

  // What is expected to cross the link for it.
  u64 link_bytes = 0;
  // By tile, in the order that they were added. Only in a download.
  std::vector<u8*> host_places;

 private:
  // A GPU crosses the link in lines of this size.
  static constexpr u64 payload_alignment = 128;

  static wire::Tile first_tile(wire::Plan plan, u8* on_gpu, const u8* on_host, u64 bytes);

  Memory memory_;
  u64 line_;
  u64 size_;
  u64 count_ = 0;
  u64 used_ = 0;
};

}  // namespace zipflow::detail::live
