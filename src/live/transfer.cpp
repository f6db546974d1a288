// Every thread does the same: it surveys while anything is unsurveyed, and then fills and sends pieces.
#include "live/transfer.hpp"

#include "base/stop.hpp"
#include "base/thread_pool.hpp"
#include "live/contention.hpp"
#include "live/crew.hpp"
#include "live/survey.hpp"
#include "live/traffic.hpp"

namespace zipflow::detail::live {
namespace {

// Host memory is the limit long before, and each takes a piece of the ring.
constexpr u64 most_threads = 64;

// Enough for a copy that fills the link, and few enough that the first one starts soon. Samples on the GPU
// cost a launch, so more of them are fetched at once.
constexpr std::size_t cells_a_survey = 32;

// In grains: what the link moves in a time slice or two.
constexpr u64 contended_tail = 256;

class Transfer {
 public:
  Transfer(Card& card, Direction& direction, std::span<const Run> runs, const Settings& settings,
           const TransferOptions& options)
      : card_(card),
        direction_(direction),
        settings_(settings),
        options_(options),
        agenda_(runs, settings.grain),
        threads_(std::min({u64{thread_count(options.threads)}, most_threads,
                           divide_up(agenda_.bytes_left(), settings.grain)})),
        traffic_(card, direction, agenda_, settings, threads_, options) {}

  // No thread is woken for noise.
  u64 run(const Run& first) {
    if (settings_.adapts) copy_head(first);
    heed_contention();
    while (!agenda_.has_parts_to_code() && survey_next()) traffic_.tend();
    if (agenda_.needs_cpu()) work_together();
    const u64 copied = traffic_.finish_copies();
    conclude_all();
    return copied + crossed_;
  }

 private:
  // It keeps the link busy during the first survey.
  void copy_head(const Run& first) {
    const Stretch head{&first, 0, first.bytes <= 4 * settings_.grain ? first.bytes : 2 * settings_.grain};
    if (copyable_bytes(head, direction_, card_.gpu()) >= head.bytes)
      traffic_.copy(agenda_.take_head(head.bytes));
  }

  void heed_contention() {
    if (settings_.heeds_contention && agenda_.bytes_left() <= contended_tail * settings_.grain &&
        Contention::is_high())
      agenda_.leave_to_copies();
  }

  void work_together() {
    {
      Crew crew(threads_ - 1, [this] { guarded([&] { work(); }); });
      guarded([&] {
        work();
        const HostSpan span(Activity::wait);
        poll_until([&] {
          traffic_.tend();
          return crew.dismiss();
        });
      });
    }
    if (error_) std::rethrow_exception(error_);
  }

  // The first error ends everyone's work.
  template <class Work>
  void guarded(const Work& work) noexcept try {
    work();
  } catch (...) {
    if (!failed_.exchange(true)) error_ = std::current_exception();
    agenda_.abandon();
  }

  void work() {
    while (survey_next()) traffic_.tend();
    while (const std::optional<Stretch> first = wait_for_part()) {
      Piece* piece = traffic_.take_piece();
      if (piece == nullptr) return;
      conclude(*piece);
      fill(*piece, *first);
      traffic_.send(*piece);
    }
    if (!direction_.leaves_host()) conclude_all();
  }

  bool survey_next() {
    throw_if_stopped(options_.stop);
    const std::vector<Stretch> cells =
        agenda_.take_cells(direction_.leaves_host() ? cells_a_survey : 4 * cells_a_survey);
    if (cells.empty()) return false;
    const HostSpan span(Activity::survey, 0, recorder_);
    agenda_.add(survey(cells, direction_, card_.gpu(), settings_));
    return true;
  }

  // What a piece should cover. Pieces shrink towards the end, so that the threads and the link finish
  // together.
  u64 piece_goal() const { return std::max(agenda_.bytes_left() / threads_, settings_.grain / 2); }

  std::optional<Stretch> next_part(u64 room) {
    throw_if_stopped(options_.stop);
    heed_contention();
    traffic_.tend();
    // The more threads wait for their pieces to be launched, the sooner the tender must be back.
    const u64 longest = traffic_.is_tender() ? settings_.grain / threads_ : settings_.grain;
    const u64 wanted = std::max(std::min(piece_goal() / 2, longest), settings_.grain / 8);
    return agenda_.take_to_code(std::min(wanted, room), traffic_.is_hungry());
  }

  // Another thread's survey may yet find one.
  std::optional<Stretch> wait_for_part() {
    std::optional<Stretch> part;
    poll_until([&] {
      part = next_part(settings_.piece_bytes / 2);
      return part || !agenda_.needs_cpu();
    });
    return part;
  }

  void fill(Piece& piece, const Stretch& first) {
    u64 covered = 0;
    for (std::optional part = first; part; part = next_part(piece.room())) {
      contention_.watch([&] { direction_.add(piece, *part); });
      covered += part->bytes;
      if (piece.room() < settings_.piece_bytes / 8 || covered >= piece_goal()) return;
    }
  }

  void conclude(Piece& piece) {
    if (piece.tiles().empty()) return;
    contention_.watch([&] { crossed_ += direction_.conclude(piece); });
    piece.clear();
  }

  void conclude_all() {
    while (Piece* piece = traffic_.take_arrival()) {
      conclude(*piece);
      traffic_.tend();
    }
  }

  Card& card_;
  Direction& direction_;
  const Settings& settings_;
  const TransferOptions& options_;
  Recorder* const recorder_ = Recorder::current();
  Agenda agenda_;
  const unsigned threads_;
  Contention contention_;
  std::atomic<u64> crossed_ = 0;
  std::atomic<bool> failed_ = false;
  std::exception_ptr error_;
  Traffic traffic_;
};

}  // namespace

u64 transfer(Card& card, Direction& direction, std::span<const Run> runs, const Settings& settings,
             const TransferOptions& options) {
  // The CPU reads and writes outside the stream's order.
  in_span(Activity::wait, [&] { card.gpu().finish_stream(options.stream); });
  return Transfer(card, direction, runs, settings, options).run(runs[0]);
}

}  // namespace zipflow::detail::live
