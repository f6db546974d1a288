// One of the two kernels of live transfers, on a card.
#pragma once

#include <atomic>

#include "device/recorder.hpp"
#include "live/piece.hpp"

namespace zipflow::detail::live {

inline constexpr std::string_view decode_source = "#include \"live/decode.cuh\"\n";
inline constexpr std::string_view encode_source = "#include \"live/encode.cuh\"\n";

// It is loaded only if it is launched.
class Kernel {
 public:
  Kernel(Card& card, std::string_view source) : card_(card), source_(source) {}

  // On pieces where they lie, in pinned memory.
  void launch(std::span<Piece* const> pieces, Stream stream, Activity activity) {
    wire::Job job{};
    u64 bytes = 0;
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      job.pieces[i] = {pieces[i]->tiles().data(), pieces[i]->payloads(),
                       static_cast<u32>(pieces[i]->tiles().size())};
      bytes += pieces[i]->link_bytes;
    }
    launch(job, pieces.size(), stream, activity, bytes);
  }

  void launch(const wire::Job& job, u32 pieces, Stream stream, Activity activity, u64 bytes) {
    if (function_ == nullptr) {
      const HostSpan span(Activity::compile, 0, recorder_);
      function_ = card_.kernels().get(std::array{source_}, 1)[0];
    }
    const u32 columns = std::ranges::max(job.pieces, {}, &wire::Tiles::count).count;
    const StreamSpan span(card_, stream, activity, bytes, recorder_);
    card_.gpu().launch(function_, {columns, pieces, wire::tile_threads}, std::as_bytes(std::span(&job, 1)),
                       stream);
  }

 private:
  Card& card_;
  std::string_view source_;
  Recorder* const recorder_ = Recorder::current();
  std::atomic<Function> function_ = nullptr;
};

}  // namespace zipflow::detail::live
