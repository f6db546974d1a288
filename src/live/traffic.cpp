#include "live/traffic.hpp"

#include "base/stop.hpp"

namespace zipflow::detail::live {
namespace {

// In grains.
constexpr u64 first_reserve = 8;
constexpr u64 greatest_reserve = 1024;
constexpr u64 full_launch = 2;
// Beside the one that each thread holds.
constexpr std::size_t spare_pieces = 8;
// About as long as the first reserve lasts.
constexpr std::chrono::microseconds patience(150);

}  // namespace

Traffic::Traffic(Card& card, Direction& direction, Agenda& agenda, const Settings& settings, unsigned threads,
                 const TransferOptions& options)
    : card_(card),
      direction_(direction),
      agenda_(agenda),
      settings_(settings),
      options_(options),
      ring_size_(threads + spare_pieces),
      copying_(card.borrow_stream()),
      reserve_(first_reserve * settings.grain) {}

Piece* Traffic::take(bool may_be_new) {
  Piece* piece = nullptr;
  std::optional<Piece>* place = nullptr;
  const auto is_settled = [&] {
    const std::lock_guard lock(ring_lock_);
    if (agenda_.is_abandoned()) return true;
    if (!arrived_.empty()) {
      piece = arrived_.front();
      arrived_.pop_front();
      return true;
    }
    if (may_be_new && (ring_.size() < ring_size_ || away_ == 0)) place = &ring_.emplace_back();
    return place != nullptr || away_ == 0;
  };
  if (!is_settled()) {
    const HostSpan span(Activity::wait, 0, recorder_);
    poll_until([&] {
      tend(true);
      return is_settled();
    });
  }
  return place != nullptr ? &place->emplace(card_, settings_.piece_bytes) : piece;
}

void Traffic::send(Piece& piece) {
  const std::lock_guard lock(ring_lock_);
  sent_.push_back(&piece);
  ++away_;
  queued_bytes_ += piece.link_bytes;
}

void Traffic::tend(bool waits) {
  if (!is_tender() && Clock::now() - tended_at_.load() < patience) return;
  const std::unique_lock lock(driver_lock_, std::try_to_lock);
  if (!lock) return;
  if (waits) launch_pieces();
  if (waits && !launches_.empty()) card_.gpu().finish_event(launches_.front().arrival.get());
  const bool was_copying = !copies_.empty();
  for (std::deque<Flight>* flights : {&launches_, &copies_}) {
    while (!flights->empty() && card_.gpu().is_complete(flights->front().arrival.get())) land_first(*flights);
  }
  const bool ran_dry = was_copying && launches_.empty() && copies_.empty();
  launch_pieces();
  keep_reserve(ran_dry);
  if (is_tender()) tended_at_ = Clock::now();
}

// A launch costs as much as the link takes for a MiB, so small pieces wait for company while it has work.
Traffic::Flight Traffic::take_sent() {
  const std::lock_guard lock(ring_lock_);
  Flight flight;
  const auto is_full = [&] {
    return flight.bytes >= full_launch * settings_.grain || flight.pieces.size() == wire::most_pieces;
  };
  while (flight.pieces.size() < sent_.size() && !is_full())
    flight.bytes += flight.pieces.emplace_back(sent_[flight.pieces.size()])->link_bytes;
  if (launches_.size() > piece_lanes && !is_full()) return {};
  sent_.erase(sent_.begin(), sent_.begin() + std::ssize(flight.pieces));
  return flight;
}

void Traffic::launch_pieces() {
  for (Flight flight = take_sent(); !flight.pieces.empty(); flight = take_sent()) {
    const u32 lane = launch_count_++ % piece_lanes;
    if (!lanes_[lane]) lanes_[lane] = card_.borrow_stream();
    direction_.queue(flight.pieces, lane, lanes_[lane].get());
    flight.arrival = record_event(card_.gpu(), lanes_[lane].get());
    launches_.push_back(std::move(flight));
  }
}

void Traffic::land_first(std::deque<Flight>& flights) {
  const Flight flight = std::move(flights.front());
  flights.pop_front();
  queued_bytes_ -= flight.bytes;
  const std::lock_guard lock(ring_lock_);
  arrived_.insert(arrived_.end(), flight.pieces.begin(), flight.pieces.end());
  away_ -= flight.pieces.size();
}

// What is queued is lost to the CPU, so the reserve shrinks with what is left for it.
u64 Traffic::wanted_bytes() const {
  if (!agenda_.has_parts_to_code()) return greatest_reserve * settings_.grain;
  return std::min<u64>(reserve_, std::max(agenda_.bytes_left() / 4, first_reserve * settings_.grain / 2));
}

// A link that has run dry was left alone for longer than its reserve lasts, as happens when other programs
// take the cores.
void Traffic::keep_reserve(bool ran_dry) {
  if (ran_dry) reserve_ = std::min(2 * reserve_, greatest_reserve * settings_.grain);
  for (u64 wanted = wanted_bytes(); queued_bytes_ < wanted && queue_copy(wanted);) wanted = wanted_bytes();
}

void Traffic::copy(const Stretch& part) {
  {
    const StreamSpan span(card_, copying_.get(), Activity::copy_raw, part.bytes, recorder_);
    card_.gpu().copy(part.to(), part.from(), part.bytes, copying_.get());
  }
  copies_.push_back({record_event(card_.gpu(), copying_.get()), part.bytes});
  queued_bytes_ += part.bytes;
  copied_bytes_ += part.bytes;
}

bool Traffic::queue_copy(u64 most) {
  const std::optional<Stretch> part = agenda_.take_to_copy(most);
  if (part) copy(*part);
  return part.has_value();
}

// Only so much is queued at once, since that cannot be cancelled.
u64 Traffic::finish_copies() {
  const HostSpan span(Activity::wait);
  const u64 most_queued = greatest_reserve * settings_.grain;
  launch_pieces();
  while (queue_copy(most_queued)) {
    for (; queued_bytes_ > most_queued && !copies_.empty(); land_first(copies_))
      card_.gpu().finish_event(copies_.front().arrival.get());
    throw_if_stopped(options_.stop);
  }
  card_.gpu().finish_stream(copying_.get());
  return copied_bytes_;
}

}  // namespace zipflow::detail::live
