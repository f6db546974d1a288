#include "live/runs.hpp"

#include "base/stop.hpp"
#include "base/thread_pool.hpp"
#include "live/transfer.hpp"
#include "live/tuning.hpp"

namespace zipflow::detail {
namespace {

using namespace live;

template <class T>
void add_to_each(std::span<u8> elements, T addend) {
  for (u64 at = 0; at < elements.size(); at += sizeof(T))
    store_at<T>(&elements[at], load_at<T>(&elements[at]) + addend);
}

void write_part(const Stretch& part) {
  const Run& run = *part.run;
  const std::span<u8> out(part.to(), part.bytes);
  run.make ? run.make(part.offset, out) : void(std::memcpy(out.data(), part.from(), out.size()));
  if (run.addend == 0) return;
  run.width == sizeof(u32) ? add_to_each<u32>(out, run.addend) : add_to_each<u64>(out, run.addend);
}

u64 copy_within_host(std::span<const Run> runs, const TransferOptions& options) {
  constexpr u64 task_bytes = 2 * mebibyte;
  std::vector<Stretch> parts;
  for (const Run& run : runs) {
    for (Stretch rest{&run, 0, run.bytes}; rest.bytes != 0;) parts.push_back(rest.take_front(task_bytes));
  }
  Recorder* const recorder = Recorder::current();
  const u64 bytes = total_bytes(runs);
  ThreadPool(std::min<u64>(thread_count(options.threads), 1 + bytes / task_bytes))
      .run(parts.size(), [&](std::size_t i) {
        throw_if_stopped(options.stop);
        const HostSpan span(Activity::stage, parts[i].bytes, recorder);
        write_part(parts[i]);
      });
  return bytes;
}

// So little is there before a thread or a kernel could start.
bool is_slight(std::span<const Run> runs, const Settings& settings) {
  constexpr std::size_t most_copies = 32;
  return settings.adapts && runs.size() <= most_copies && total_bytes(runs) <= settings.grain &&
         std::ranges::none_of(runs, [](const Run& run) { return run.make || run.addend != 0; });
}

u64 copy_plainly(Card& card, std::span<const Run> runs, Stream stream) {
  StreamGuard guard(card.gpu(), stream);
  for (const Run& run : runs) {
    const StreamSpan span(card, stream, Activity::copy_raw, run.bytes);
    card.gpu().copy(run.to, run.from, run.bytes, stream);
  }
  guard.finish();
  return total_bytes(runs);
}

u64 move_runs(const std::shared_ptr<Card>& card, bool leaves_host, std::vector<Run> runs,
              const TransferOptions& options) {
  throw_if_stopped(options.stop);
  std::erase_if(runs, [](const Run& run) { return run.bytes == 0; });
  if (!card) return copy_within_host(runs, options);
  const Settings settings = settings_for(*card, leaves_host);
  if (runs.empty() || is_slight(runs, settings)) return copy_plainly(*card, runs, options.stream);
  const std::unique_ptr<Direction> direction =
      leaves_host ? make_upload(card, settings, options) : make_download(card);
  return transfer(*card, *direction, runs, settings, options);
}

}  // namespace

u64 upload(const std::shared_ptr<Card>& card, std::vector<Run> runs, const TransferOptions& options) {
  return move_runs(card, true, std::move(runs), options);
}

u64 download(const std::shared_ptr<Card>& card, std::vector<Run> runs, const TransferOptions& options) {
  return move_runs(card, false, std::move(runs), options);
}

}  // namespace zipflow::detail
