// Times nvCOMP's configurations in both directions, by the card's clock.
#include "spill/nvcomp_race.hpp"

#include <algorithm>
#include <limits>

namespace zipflow::bench {
namespace {

constexpr std::size_t finalists = 2;
constexpr std::size_t least_chunk_bytes = 32 * kib;
// What a configuration must free: of the buffer, to really compress; of the most that any frees, to be dense.
constexpr double least_freed_share = 0.1;
constexpr double dense_share = 0.9;
// What slower ones free does not count: on text, it would leave only those that lose to a raw spill.
constexpr double most_dense_slowdown = 5;
// A first run that is longer than this is not mostly the loading of its kernels, and is not repeated.
constexpr double long_run_ms = 40;

double best_device_ms(const Gpu& gpu, const std::function<void()>& enqueue) {
  const double first = gpu.device_ms(enqueue);
  return first > long_run_ms ? first : std::min(first, gpu.device_ms(enqueue));
}

// The first piece is encoded and the last decoded while the link rests; the others overlap with it.
double overlapped_ms(double kernel_ms, double copy_ms) {
  constexpr double exposed_share = 1.0 / 8;
  return std::max(kernel_ms, copy_ms) + exposed_share * std::min(kernel_ms, copy_ms);
}

}  // namespace

Race::Race(const Gpu& gpu, Bytes buffer, unsigned width, const std::vector<TripCost>& costs)
    : buffer_(buffer) {
  for (const Codec& codec : round_trip_codecs(width)) enter(gpu, codec);
  std::vector<const Runner*> leaders;
  for (const TripCost& cost : costs) {
    const std::vector<const Runner*> order = ranking(cost);
    leaders.insert(leaders.end(), order.begin(), order.begin() + std::min(finalists, order.size()));
  }
  for (const Runner* leader : leaders) {
    for (std::size_t size = least_chunk_bytes; size <= leader->codec.most_chunk_bytes; size *= 2) {
      enter(gpu, leader->codec.resized(size));
    }
  }
}

void Race::enter(const Gpu& gpu, const Codec& codec) {
  if (!entered_.insert(codec.name).second) return;
  attempt(codec.name, [&] {
    const Arena::Scope scope(gpu.arena());
    const Encoder encoder(gpu, codec, buffer_);
    const double encode_ms = best_device_ms(gpu, [&] { encoder.launch(gpu.stream()); });
    const Chunks stored = encoder.results(gpu);
    const Decoder decoder(gpu, codec, stored, split(gpu.arena().take(buffer_.size()), codec.chunk_bytes));
    const Bytes scratch = gpu.arena().take(decoder.scratch_bytes());
    const double decode_ms = best_device_ms(gpu, [&] { decoder.launch(scratch, gpu.stream()); });
    decoder.check(gpu);
    runners_.push_back({codec, encode_ms, decode_ms, stored_size(stored)});
  });
}

std::vector<const Runner*> Race::ranking(const TripCost& cost) const {
  const auto freed = [&](const Runner& runner) { return 1 - double(runner.stored_bytes) / buffer_.size(); };
  const auto kernel_ms = [](const Runner& runner) { return runner.encode_ms + runner.decode_ms; };
  double fastest_ms = std::numeric_limits<double>::max();
  for (const Runner& runner : runners_) fastest_ms = std::min(fastest_ms, kernel_ms(runner));
  double needed = least_freed_share;
  for (const Runner& runner : runners_) {
    if (cost.dense && kernel_ms(runner) <= most_dense_slowdown * fastest_ms)
      needed = std::max(needed, dense_share * freed(runner));
  }
  const auto rank = [&](const Runner* runner) {
    return std::pair(cost.out == 0 && freed(*runner) < needed,
                     overlapped_ms(runner->encode_ms, runner->stored_bytes * cost.out) +
                         overlapped_ms(runner->decode_ms, runner->stored_bytes * cost.back));
  };
  std::vector<const Runner*> order;
  order.reserve(runners_.size());
  for (const Runner& runner : runners_) order.push_back(&runner);
  std::sort(order.begin(), order.end(), [&](auto left, auto right) { return rank(left) < rank(right); });
  return order;
}

}  // namespace zipflow::bench
