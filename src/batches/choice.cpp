#include "batches/choice.hpp"

#include "runtime/loader.hpp"

namespace zipflow::detail::batches {
namespace {

// The speeds are rounded from those on an H200 and its host, for text.
constexpr double pinned_bytes_per_second = 50e9;
constexpr double pageable_bytes_per_second = 6e9;
constexpr double copy_seconds = 5e-6;
constexpr double launch_seconds = 20e-6;
// To open a card and compile a coder.
constexpr double start_seconds = 1;
// A full card is as fast as this many chunks, each with the card to itself.
constexpr double chunks_at_full_speed = 1500;

// In raw bytes a second.
struct CodingSpeeds {
  double thread;
  double card;
};

CodingSpeeds speeds_of(const Task& task) {
  const auto either = [&](CodingSpeeds encode, CodingSpeeds decode) {
    return task.coding == Coding::encode ? encode : decode;
  };
  switch (task.codec.id) {
    case Codec::deflate:
    case Codec::zlib:
    case Codec::gzip:
      return either({0.04e9, 50e9}, {0.55e9, 125e9});
    case Codec::zstd:
      return either({0.15e9, 40e9}, {0.65e9, 100e9});
    case Codec::rans:
    case Codec::huffman:
      return either({0.2e9, 500e9}, {0.45e9, 850e9});
    default:
      return either({0.3e9, 50e9}, {0.8e9, 280e9});
  }
}

double seconds_to_move(Haul haul, double bytes_per_second) {
  return haul.bytes / bytes_per_second + haul.copies * copy_seconds;
}

double cpu_seconds(const Task& task, const Demand& demand) {
  const u64 threads = threads_for(demand.raw_bytes, demand.chunks, task.options.threads);
  return std::max(demand.raw_bytes / threads, demand.longest) / speeds_of(task).thread +
         seconds_to_move(demand.hauls[Residence::device], pageable_bytes_per_second);
}

// Of a card, as far as the limit has scratch for its blocks.
double part_in_use(const Task& task, const Demand& demand) {
  const u64 limit = task.options.scratch_limit;
  if (limit == 0 || demand.block_scratch == 0) return 1;
  const u64 blocks = limit / demand.block_scratch;
  return std::clamp<double>(blocks, 1, chunks_at_full_speed) / chunks_at_full_speed;
}

double gpu_seconds(const Task& task, const Demand& demand) {
  const u64 portion = task.coder().portion_bytes;
  const u64 serial_bytes = portion == 0 ? demand.longest : std::min(demand.longest, portion);
  const double busy_bytes =
      std::max<double>(demand.raw_bytes / part_in_use(task, demand), serial_bytes * chunks_at_full_speed);
  return launch_seconds + busy_bytes / speeds_of(task).card +
         seconds_to_move(demand.hauls[Residence::shared], pinned_bytes_per_second) +
         seconds_to_move(demand.hauls[Residence::pageable], pageable_bytes_per_second);
}

bool is_loaded(const DeviceCoder& coder) {
  const std::shared_ptr<Card> card = Card::if_open(0);
  const std::string source = coder.source();
  return card && card->kernels().has_loaded(std::array{KernelKey{source}});
}

// A program that has its bytes on a GPU will be back, so only others pay for the start.
Device faster_device(const Task& task, const MemoryMap& map, const Demand& demand) {
  const u64 limit = task.options.scratch_limit;
  const double gain = cpu_seconds(task, demand) - gpu_seconds(task, demand);
  if (gain <= 0 || (limit != 0 && demand.least_gpu_scratch > limit)) return Device::cpu();
  if (map.gpu()) return *map.gpu();
  return (gain > start_seconds || is_loaded(task.coder())) && card_for({}) ? Device::cuda() : Device::cpu();
}

}  // namespace

Demand demand_of(const Task& task, std::span<const ByteChunk> chunks, const MemoryMap& map) {
  Demand demand{.chunks = chunks.size()};
  u64 most_staged = 0;
  u64 longest_input = 0;
  std::array<const std::byte*, 2> ends{};
  // Returns what a GPU would stage of them.
  const auto add = [&](std::span<const std::byte> bytes, u64 used, const std::byte*& last_end) -> u64 {
    if (bytes.empty()) return 0;
    const Residence::Kind kind = map.region_of(bytes.data()).kind;
    demand.hauls[kind].bytes += used;
    demand.hauls[kind].copies += std::exchange(last_end, bytes.data() + used) != bytes.data() ? 1 : 0;
    return kind == Residence::device ? 0 : bytes.size();
  };
  for (const ByteChunk& whole : chunks) {
    const ByteChunk chunk = task.trimmed(whole);
    const u64 raw = raw_bytes_of(task.coding, chunk);
    const u64 written =
        task.coding == Coding::encode ? std::min(chunk.output.size(), raw / 2) : chunk.output.size();
    demand.raw_bytes += raw;
    demand.longest = std::max(demand.longest, raw);
    most_staged = std::max(
        most_staged, add(chunk.input, chunk.input.size(), ends[0]) + add(chunk.output, written, ends[1]));
    longest_input = std::max<u64>(longest_input, chunk.input.size());
  }
  const u64 scratch = demand.block_scratch = scratch_for(task.coder(), longest_input);
  demand.least_gpu_scratch = most_staged == 0 ? scratch : 2 * std::max(most_staged, scratch);
  return demand;
}

Device choose_device(const Task& task, const MemoryMap& map, const std::function<Demand()>& demand) {
  const Device named = task.options.device;
  if (named.kind == Device::Kind::automatic)
    return task.options.level ? Device::cpu() : faster_device(task, map, demand());
  const Device device = named.resolve();
  map.require_reach(device);
  return device;
}

}  // namespace zipflow::detail::batches
