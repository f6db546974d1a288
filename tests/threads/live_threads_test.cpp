// The threads of a live transfer. Host code stands in for the kernels, so that ThreadSanitizer can follow.
#include <gtest/gtest.h>

#include "base/error.hpp"
#include "live/transfer.hpp"
#include "support/fake_gpu.hpp"
#include "support/live_data.hpp"

namespace zipflow::testing {
namespace {

using live::Piece;
using live::Stretch;

// Every tile is plain.
class Copying final : public live::Direction {
 public:
  Copying(FakeGpu& gpu, bool up) : gpu_(gpu), up_(up) {}

  bool leaves_host() const override { return up_; }

  live::Samples read(std::span<const Stretch> samples) override {
    live::Samples found{std::vector<const u8*>(samples.size())};
    std::ranges::transform(samples, found.addresses.begin(), &Stretch::from);
    return found;
  }

  void add(Piece& piece, const Stretch& part) override {
    piece.add_tiles(part, const_cast<u8*>(on_gpu(part)), on_host(part),
                    [&](zf::wire::Tile& tile, u64 offset, u8* payload) {
                      up_ ? void(std::memcpy(payload, part.from() + offset, tile.bytes))
                          : piece.host_places.push_back(part.to() + offset);
                      return tile.rows();
                    });
    piece.link_bytes += part.bytes;
  }

  void queue(std::span<Piece* const> pieces, u32, Stream stream) override {
    for (const Piece* piece : pieces) queue(*piece, stream);
  }

  void queue(const Piece& piece, Stream stream) {
    gpu_.launch(stream, [&piece, up = up_] {
      for (const zf::wire::Tile& tile : piece.tiles()) {
        u8* payload = piece.payloads() + tile.payload;
        std::memcpy(up ? tile.place : payload, up ? payload : tile.place, tile.bytes);
      }
    });
  }

  u64 conclude(const Piece& piece) override {
    auto tile = piece.tiles().rbegin();
    for (u8* place : piece.host_places) {
      std::memcpy(place, piece.payloads() + tile->payload, tile->bytes);
      ++tile;
    }
    return piece.link_bytes;
  }

 private:
  FakeGpu& gpu_;
  bool up_;
};

// Returns the error's code, if there was one.
std::optional<ErrorCode> move_and_compare(Card& card, FakeGpu& gpu, u64 seed,
                                          const std::stop_token& stop = {}) try {
  const bool up = seed % 2 == 0;
  const u64 size = 700 * kibibyte + seed;
  const Memory host = seed % 4 < 2 ? card.allocate_pinned(size) : allocate_host(size);
  const Memory there = card.allocate(size, nullptr);
  gpu.finish_stream(nullptr);
  u8* const from = up ? host.get() : there.get();
  u8* const to = up ? there.get() : host.get();
  for (u64 i = 0; i + sizeof(u64) <= size; i += sizeof(u64)) store_at(from + i, mix(i) >> (i >> 17) % 2 * 50);
  std::memset(from + align_down(size, sizeof(u64)), 1, size % sizeof(u64));
  Copying direction(gpu, up);
  const detail::Run run{to, from, size};
  EXPECT_EQ(live::transfer(card, direction, {&run, 1}, small_settings(), {.threads = 4, .stop = stop}), size);
  EXPECT_EQ(std::memcmp(to, from, size), 0);
  return std::nullopt;
} catch (const Error& error) {
  return error.code();
}

class LiveThreads : public ::testing::Test {
 protected:
  FakeGpu* const gpu_ = new FakeGpu(1);
  const std::shared_ptr<Card> card_ = std::make_shared<Card>(std::unique_ptr<Gpu>(gpu_), "", "");
};

TEST_F(LiveThreads, ShareOneCard) {
  std::vector<std::jthread> callers(3);
  for (std::size_t k = 0; k < callers.size(); ++k) {
    callers[k] = std::jthread([this, k] {
      for (u64 round = 0; round < 8; ++round) EXPECT_FALSE(move_and_compare(*card_, *gpu_, k + round));
    });
  }
}

TEST_F(LiveThreads, AllEndAfterAFailure) {
  for (u64 call = 1; call < 24; ++call) {
    gpu_->failing_call = gpu_->counters.calls + 3 + call / 2;
    EXPECT_EQ(move_and_compare(*card_, *gpu_, call), ErrorCode::device) << call;
    EXPECT_EQ(gpu_->counters.open_events, 0);
  }
}

TEST_F(LiveThreads, AllEndAfterAStopFromOutside) {
  for (u64 round = 0; round < 16; ++round) {
    std::stop_source source;
    const std::jthread stopper([&] {
      std::this_thread::sleep_for(std::chrono::microseconds(500 * round));
      source.request_stop();
    });
    EXPECT_EQ(move_and_compare(*card_, *gpu_, round, source.get_token()).value_or(ErrorCode::cancelled),
              ErrorCode::cancelled);
    EXPECT_EQ(gpu_->counters.open_events, 0);
  }
}

}  // namespace
}  // namespace zipflow::testing
