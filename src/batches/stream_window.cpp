#include "batches/stream_window.hpp"

#include "batches/side.hpp"

namespace zipflow::detail::batches {
namespace {

constexpr u64 window_bytes = 4 * mebibyte;

}  // namespace

StreamWindow::StreamWindow(std::span<const std::byte> bytes, const MemoryMap& map, Stream stream)
    : bytes_(bytes), stream_(stream) {
  if (bytes.empty()) return;
  const Residence::Kind kind = map.region_of(bytes.data()).kind;
  if (kind != Residence::pageable) card_ = card_behind(map);
  if (kind == Residence::device) return;
  if (card_) card_->gpu().finish_stream(stream);
  window_ = bytes;
}

u64 StreamWindow::number(u64 offset, u32 bytes) {
  if (offset >= size() || bytes == 0) return 0;
  const u64 present = std::min<u64>(bytes, size() - offset);
  if (offset < window_start_ || offset + present > window_start_ + window_.size()) fetch(offset);
  u64 value = 0;
  std::memcpy(&value, &window_[offset - window_start_], present);
  return value;
}

void StreamWindow::fetch(u64 offset) {
  if (!pinned_) pinned_ = card_->borrow_pinned(std::min(size(), window_bytes));
  window_start_ = offset;
  window_ = {reinterpret_cast<const std::byte*>(pinned_.get()), std::min(size() - offset, window_bytes)};
  StreamGuard guard(card_->gpu(), stream_);
  card_->gpu().copy(pinned_.get(), &bytes_[offset], window_.size(), stream_);
  guard.finish();
}

}  // namespace zipflow::detail::batches
