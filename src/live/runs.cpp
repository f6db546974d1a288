#include "live/runs.hpp"

#include "base/error.hpp"

namespace zipflow::detail {

u64 upload(const std::shared_ptr<Card>& card, std::vector<Run> runs, const TransferOptions& options) {
  u64 sent = 0;
  for (const Run& run : runs) {
    if (options.stop.stop_requested()) fail(ErrorCode::cancelled, "the transfer was cancelled");
    for (u64 offset = 0; offset < run.bytes; offset += 64 * kibibyte) {
      std::vector<u8> part(std::min(run.bytes - offset, 64 * kibibyte));
      if (run.make) run.make(offset, part);
      if (!run.make) std::memcpy(part.data(), run.from + offset, part.size());
      for (u64 at = 0; run.addend != 0 && at < part.size(); at += run.width) {
        if (run.width == sizeof(u32)) store_at<u32>(&part[at], load_at<u32>(&part[at]) + run.addend);
        if (run.width == sizeof(u64)) store_at<u64>(&part[at], load_at<u64>(&part[at]) + run.addend);
      }
      if (!card) std::memcpy(run.to + offset, part.data(), part.size());
      if (card) download(card, {{run.to + offset, part.data(), part.size()}}, options);
    }
    sent += run.bytes;
  }
  return sent;
}

u64 download(const std::shared_ptr<Card>& card, std::vector<Run> runs, const TransferOptions& options) {
  u64 sent = 0;
  for (const Run& run : runs) {
    if (options.stop.stop_requested()) fail(ErrorCode::cancelled, "the transfer was cancelled");
    if (run.bytes == 0) continue;
    sent += run.bytes;
    if (!card) std::memcpy(run.to, run.from, run.bytes);
    if (!card) continue;
    StreamGuard guard(card->gpu(), options.stream);
    card->gpu().copy(run.to, run.from, run.bytes, options.stream);
    guard.finish();
  }
  return sent;
}

}  // namespace zipflow::detail
