#include "live/agenda.hpp"

namespace zipflow::detail::live {
namespace {

constexpr float greatest_share_worth_coding = 0.9F;

}  // namespace

Agenda::Agenda(std::span<const Run> runs, u64 grain)
    : grain_(grain), unsurveyed_(runs), bytes_left_(total_bytes(runs)) {}

Stretch Agenda::take_unsurveyed(u64 most) {
  const Run& run = unsurveyed_.front();
  const Stretch part{&run, surveyed_bytes_, std::min(run.bytes - surveyed_bytes_, most)};
  surveyed_bytes_ += part.bytes;
  if (surveyed_bytes_ == run.bytes) {
    unsurveyed_ = unsurveyed_.subspan(1);
    surveyed_bytes_ = 0;
  }
  return part;
}

Stretch Agenda::take_head(u64 bytes) {
  bytes_left_ -= bytes;
  return take_unsurveyed(bytes);
}

std::vector<Stretch> Agenda::take_cells(std::size_t most) {
  std::vector<Stretch> cells;
  cells.reserve(most);
  const std::lock_guard lock(lock_);
  while (!unsurveyed_.empty() && cells.size() < most) cells.push_back(take_unsurveyed(grain_));
  if (!cells.empty()) ++open_surveys_;
  return cells;
}

void Agenda::add(std::span<const Stretch> stretches) {
  const std::lock_guard lock(lock_);
  if (abandoned_) return;
  for (const Stretch& stretch : stretches)
    (stretch.copyable ? copyable_ : for_cpu_).emplace(stretch.share, stretch);
  --open_surveys_;
}

bool Agenda::has_work_for_cpu() const {
  return !for_cpu_.empty() ||
         (!prefers_copies_ && !copyable_.empty() && copyable_.begin()->first < greatest_share_worth_coding);
}

std::optional<Stretch> Agenda::take_to_code(u64 most, bool link_is_hungry) {
  const std::lock_guard lock(lock_);
  if (!has_work_for_cpu()) return std::nullopt;
  ByShare& from = for_cpu_.empty() ? copyable_ : for_cpu_;
  // Where copies can feed the link, the CPU need not.
  const auto stretch = link_is_hungry && copyable_.empty() ? std::prev(from.end()) : from.begin();
  return take(from, stretch, stretch->second.take_front(most));
}

std::optional<Stretch> Agenda::take_to_copy(u64 most) {
  const std::lock_guard lock(lock_);
  if (copyable_.empty()) return std::nullopt;
  const auto stretch = std::prev(copyable_.end());
  return take(copyable_, stretch, stretch->second.take_back(most));
}

Stretch Agenda::take(ByShare& from, ByShare::iterator stretch, Stretch part) {
  if (stretch->second.bytes == 0) from.erase(stretch);
  bytes_left_ -= part.bytes;
  return part;
}

bool Agenda::has_parts_to_code() {
  const std::lock_guard lock(lock_);
  return has_work_for_cpu();
}

bool Agenda::needs_cpu() {
  const std::lock_guard lock(lock_);
  return !unsurveyed_.empty() || open_surveys_ != 0 || has_work_for_cpu();
}

void Agenda::abandon() {
  const std::lock_guard lock(lock_);
  abandoned_ = true;
  unsurveyed_ = {};
  open_surveys_ = 0;
  copyable_.clear();
  for_cpu_.clear();
}

}  // namespace zipflow::detail::live
