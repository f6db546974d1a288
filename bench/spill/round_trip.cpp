// Times round trips, and makes the plainest one.
#include "spill/round_trip.hpp"

#include <cstring>

namespace zipflow::bench {
namespace {

// With room for a codec that expands its input.
HostBuffer touched_landing(std::uint64_t bytes) {
  HostBuffer buffer(bytes + bytes / 4 + mib);
  const std::vector<Bytes> blocks = split(buffer.bytes(), 16 * mib);
  parallel_for(blocks.size(), [&](std::size_t block) {
    std::memset(blocks[block].data(), poison_byte, blocks[block].size());
  });
  return buffer;
}

}  // namespace

SpillInput::SpillInput(const Gpu& card, std::vector<RawBuffer> buffers, unsigned timed_runs)
    : gpu(card),
      host(std::move(buffers)),
      runs(timed_runs),
      pinned_(touched_landing(bytes())),
      pageable_(touched_landing(bytes())) {
  pins_.push_back(pin(pinned_.bytes()));
  for (const RawBuffer& buffer : host) pins_.push_back(pin(buffer.bytes()));
}

void SpillInput::upload(const std::vector<Bytes>& blocks) const {
  for (std::size_t index = 0; index < host.size(); ++index) {
    gpu.copy(blocks[index].data(), host[index].bytes().data(), blocks[index].size());
  }
  gpu.wait();
}

Result time_round_trip(const SpillInput& input, const RoundTrip& trip) {
  const auto time = [&](const std::function<void()>& step, std::vector<double>& times) {
    return times.emplace_back(wall_ms([&] {
      step();
      input.gpu.wait();
    }));
  };
  std::vector<double> outs;
  std::vector<double> backs;
  const Timing timing = repeat(input.runs, [&] {
    const double out = time(trip.out, outs);
    trip.between();
    input.gpu.wait();
    return out + time(trip.back, backs);
  });
  const auto after_warm_up = [](const std::vector<double>& times) {
    return Timing::of({times.begin() + 1, times.end()}).median_ms;
  };
  return {.timing = timing,
          .raw_bytes = input.bytes(),
          .fields = {{"out_ms", after_warm_up(outs)},
                     {"back_ms", after_warm_up(backs)},
                     {"warm_up_ms", outs[0] + backs[0]}}};
}

void set_sizes(Result& result, std::uint64_t on_gpu, std::uint64_t on_host) {
  result.stored_bytes = on_gpu + on_host;
  result.fields["gpu_freed_bytes"] = result.raw_bytes - std::min(on_gpu, result.raw_bytes);
  result.fields["host_bytes"] = on_host;
}

Result measure_raw_spill(const SpillInput& input, Tier tier) {
  const Gpu& gpu = input.gpu;
  const Bytes landing = input.landing(tier);
  const auto copy_all = [&](bool outwards) {
    std::byte* host = landing.data();
    for (const Bytes block : input.device) {
      gpu.copy(outwards ? host : block.data(), outwards ? block.data() : host, block.size());
      host += round_up(block.size(), Arena::alignment);
    }
  };
  input.upload(input.device);
  Result result = time_round_trip(input, {.out = [&] { copy_all(true); },
                                          .between = [&] { gpu.poison(input.device); },
                                          .back = [&] { copy_all(false); }});
  set_sizes(result, 0, input.bytes());
  result.verified = gpu.matches(input.device, input.host);
  return result;
}

}  // namespace zipflow::bench
