// What a live transfer moves: runs of bytes, each with a place on either side of the link.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "device/card.hpp"
#include "zipflow/transfer.hpp"

namespace zipflow::detail {

// Runs do not overlap, and may be empty.
struct Run {
  u8* to = nullptr;
  const u8* from = nullptr;
  u64 bytes = 0;
  u32 width = 0;  // of an element: 1, 2, 4 or 8 bytes, or 0 if it is not known

  // These two are only for runs that leave the host. With either, `to` and `bytes` are multiples of the
  // width. Added to each element, with wrapping. The width is 4 or 8.
  u64 addend = 0;
  // In place of `from`: writes the run's bytes from `offset` on. Many threads call it at once, for parts that
  // start on a multiple of `made_alignment` and end on one or with the run. It may throw.
  std::function<void(u64 offset, std::span<u8> part)> make;
};

inline constexpr u64 made_alignment = 64;

inline u64 total_bytes(std::span<const Run> runs) {
  u64 bytes = 0;
  for (const Run& run : runs) bytes += run.bytes;
  return bytes;
}

// These use the options' stream, threads, stop and trace. Nothing that they queued is still running when they
// return or throw. They return the bytes that crossed the link. With no card, both sides are the host.
u64 upload(const std::shared_ptr<Card>& card, std::vector<Run> runs, const TransferOptions& options);
u64 download(const std::shared_ptr<Card>& card, std::vector<Run> runs, const TransferOptions& options);

}  // namespace zipflow::detail
