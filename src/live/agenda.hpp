// What is left to move, in the order of how well it compresses. The CPU works from one end and plain copies
// from the other, so they meet wherever their speeds put it, and nothing has to be predicted.
// Any number of threads may call at once.
#pragma once

#include <map>

#include "live/polling.hpp"
#include "live/stretch.hpp"

namespace zipflow::detail::live {

class Agenda {
 public:
  Agenda(std::span<const Run> runs, u64 grain);

  // The start of the first run, with no survey. Only before any other call.
  Stretch take_head(u64 bytes);
  // Empty if all have been handed out. What a survey of them finds must be added.
  std::vector<Stretch> take_cells(std::size_t most);
  void add(std::span<const Stretch> stretches);

  // Up to `most` bytes for the CPU: what saves the link the most, unless it is hungry.
  std::optional<Stretch> take_to_code(u64 most, bool link_is_hungry);
  // What coding would save the least on.
  std::optional<Stretch> take_to_copy(u64 most);

  u64 bytes_left() const { return bytes_left_; }
  bool has_parts_to_code();
  // The same, or a survey may yet find one.
  bool needs_cpu();
  // From now on the CPU gets only what cannot be copied.
  void leave_to_copies() { prefers_copies_ = true; }
  // Nothing more is handed out.
  void abandon();
  bool is_abandoned() const { return abandoned_; }

 private:
  using ByShare = std::multimap<float, Stretch>;

  Stretch take_unsurveyed(u64 most);
  bool has_work_for_cpu() const;
  Stretch take(ByShare& from, ByShare::iterator stretch, Stretch part);

  u64 grain_;
  BriefLock lock_;
  std::span<const Run> unsurveyed_;
  u64 surveyed_bytes_ = 0;  // of the first of those
  u32 open_surveys_ = 0;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> prefers_copies_ = false;
  ByShare copyable_;
  ByShare for_cpu_;
  std::atomic<u64> bytes_left_;
};

}  // namespace zipflow::detail::live
