// One of the two kernels of live transfers, on a card.
#pragma once

#include <atomic>

#include "device/recorder.hpp"
#include "live/rows.hpp"

namespace zipflow::detail::live {

inline constexpr std::string_view decode_source = "#include \"live/decode.cuh\"\n";
inline constexpr std::string_view encode_source = "#include \"live/encode.cuh\"\n";

// It is loaded only if it is launched.
class Kernel {
 public:
  Kernel(Card& card, std::string_view source) : card_(card), source_(source) {}

  void launch(std::span<wire::Tile> tiles, u8* payloads, Stream stream, Activity activity, u64 bytes) {
    if (function_ == nullptr) {
      const HostSpan span(Activity::compile, 0, recorder_);
      function_ = card_.kernels().get(std::array{source_}, 1)[0];
    }
    const wire::Job job{tiles.data(), payloads};
    const StreamSpan span(card_, stream, activity, bytes, recorder_);
    card_.gpu().launch(function_, {static_cast<u32>(tiles.size()), 1, wire::tile_threads},
                       std::as_bytes(std::span(&job, 1)), stream);
  }

 private:
  Card& card_;
  std::string_view source_;
  Recorder* const recorder_ = Recorder::current();
  std::atomic<Function> function_ = nullptr;
};

}  // namespace zipflow::detail::live
