// Turns the search's estimates into whole compressed buffers, races the best loads, and measures the winner.
#include "peer/peer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace zipflow::bench {
namespace {

constexpr unsigned trial_runs = 3;
constexpr std::size_t fastest_finalists = 3;
// Overlap is never quite what the model assumes, so loads with more and with less decoding race too.
constexpr double decode_weights[] = {1, 0.8, 1.25, 1.6, 2.5};
constexpr std::size_t piece_sizes[] = {32 * mib, 64 * mib, 128 * mib, 256 * mib, 512 * mib};

// A buffer's chunks on the GPU; without a codec, its raw bytes as one chunk.
struct DeviceChunks {
  const Codec* codec;
  Chunks chunks;
};

std::string name_of(const Codec* codec) { return codec == nullptr ? "none" : codec->name; }

DeviceChunks compress_whole(const Gpu& gpu, const Codec& codec, const RawBuffer& raw) {
  return {&codec, compress(gpu, codec, split(raw.bytes(), codec.chunk_bytes))};
}

DeviceChunks upload(const Gpu& gpu, const StoredBuffer& stored) {
  const Bytes copy = gpu.arena().take(stored.bytes().size());
  gpu.copy(copy.data(), stored.bytes().data(), copy.size());
  return {stored.codec(), stored.chunks_in(copy)};
}

// One call for each buffer. A buffer that is not compressed is copied.
Result time_decode(const Gpu& gpu, unsigned runs, const std::vector<DeviceChunks>& inputs,
                   RawBuffers expected) {
  const Arena::Scope scope(gpu.arena());
  const auto outputs = gpu.arena().take_like(expected);
  Result result{.raw_bytes = total_bytes(expected)};
  std::vector<std::pair<Decoder, Bytes>> decoders;
  Names names;
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    const auto& [codec, chunks] = inputs[index];
    names.push_back(name_of(codec));
    result.stored_bytes += stored_size(chunks);
    if (codec == nullptr) continue;
    const Decoder decoder(gpu, *codec, chunks, split(outputs[index], codec->chunk_bytes));
    decoders.emplace_back(decoder, gpu.arena().take(decoder.scratch_bytes()));
  }
  result.timing = repeat(runs, [&] {
    gpu.poison(outputs);
    return gpu.device_ms([&] {
      for (const auto& [decoder, scratch] : decoders) decoder.launch(scratch, gpu.stream());
      for (std::size_t index = 0; index < inputs.size(); ++index) {
        if (inputs[index].codec != nullptr) continue;
        gpu.copy(outputs[index].data(), inputs[index].chunks.front().data(), outputs[index].size());
      }
    });
  });
  for (const auto& [decoder, scratch] : decoders) decoder.check(gpu);
  result.verified = gpu.matches(outputs, expected);
  result.fields = {{"codec", fmt::format("{}", fmt::join(names, "; "))},
                   {"version", nvcomp_version()},
                   {"untimed", "searching, compressing, uploading, allocating, pointer arrays"}};
  return result;
}

// Throws unless the whole buffer comes back.
double checked_decode_ms(const Gpu& gpu, const DeviceChunks& input, const RawBuffer& raw) {
  const Result result = time_decode(gpu, trial_runs, {input}, {&raw, 1});
  if (!result.verified) throw std::runtime_error("the output is wrong");
  return result.timing.median_ms;
}

// Their stored bytes, and their decode times when each has the card to itself.
std::pair<std::uint64_t, double> costs_of(const std::vector<const StoredBuffer*>& buffers) {
  std::pair<std::uint64_t, double> sums;
  for (const StoredBuffer* buffer : buffers) {
    sums.first += buffer->bytes().size();
    sums.second += buffer->decode_ms();
  }
  return sums;
}

}  // namespace

Search& NvcompPeer::search() {
  if (!search_) search_ = std::make_unique<Search>(gpu_, buffers_, settings_.deflate_level);
  return *search_;
}

// Null, with the codec struck from the search, if it fails on the whole buffer.
const StoredBuffer* NvcompPeer::store(std::size_t buffer, const Codec* codec) {
  const RawBuffer& raw = buffers_[buffer];
  const std::pair key(buffer, codec);
  if (codec == nullptr) stored_.try_emplace(key, raw);
  if (stored_.contains(key)) return &stored_.at(key);

  const Stopwatch watch;
  const std::string what = codec->name + " on " + raw.name;
  const bool works = attempt(what, [&] {
    const Arena::Scope scope(gpu_.arena());
    const DeviceChunks compressed = compress_whole(gpu_, *codec, raw);
    stored_.try_emplace(key, gpu_, *codec, compressed.chunks, checked_decode_ms(gpu_, compressed, raw));
  });
  if (watch.ms() > 1000) log(fmt::format("{:.1f} s: {}", watch.ms() / 1e3, what));
  if (works) return &stored_.at(key);
  search().reject(buffer, codec);
  return nullptr;
}

std::vector<const StoredBuffer*> NvcompPeer::store_best(const Selection& selection, const Goal& goal) {
  for (;;) {
    std::vector<const StoredBuffer*> buffers;
    for (const Codec* codec : search().assign(selection, goal))
      buffers.push_back(store(selection[buffers.size()], codec));
    if (std::count(buffers.begin(), buffers.end(), nullptr) == 0) return buffers;
  }
}

// Its time is infinite if no size works.
NvcompPeer::Load NvcompPeer::best_piece_size(Load load) const {
  Load best;
  std::string times;
  for (const std::size_t piece_bytes : piece_sizes) {
    attempt(fmt::format("load in pieces of {} MiB", piece_bytes / mib), [&] {
      load.piece_bytes = piece_bytes;
      load.trial_ms = time_load(load, trial_runs, /*verify=*/false).timing.median_ms;
      times += fmt::format(" {:.2f}", load.trial_ms);
      if (load.trial_ms < best.trial_ms) best = load;
    });
  }
  const auto [stored_bytes, decode_ms] = costs_of(load.buffers);
  log(fmt::format("nvCOMP at {:.1f} MB and {:.1f} ms of decoding; ms by piece size:{}", stored_bytes / 1e6,
                  decode_ms, times));
  return best;
}

const NvcompPeer::Load& NvcompPeer::best_load(const Selection& selection) {
  if (best_loads_.contains(selection)) return best_loads_.at(selection);
  search();
  const Phase phase("compress with nvCOMP's best configurations and race them");
  Load best;
  std::set<std::vector<const StoredBuffer*>> raced;
  const auto race = [&](const Goal& goal) {
    const auto buffers = store_best(selection, goal);
    if (!raced.insert(buffers).second) return;
    const Load load = best_piece_size({.selection = selection, .buffers = buffers, .goal = goal});
    if (load.trial_ms < best.trial_ms) best = load;
  };
  for (const double weight : decode_weights) race({.decode_weight = weight});
  // The model cannot see what waiting on the host costs a pipeline.
  race({.decode_weight = best.goal.decode_weight, .may_block_host = false});
  if (best.buffers.empty()) throw std::runtime_error("no load with nvCOMP worked");
  return best_loads_[selection] = best;
}

const NvcompPeer::Load& NvcompPeer::whole_load() {
  Selection all(buffers_.size());
  std::iota(all.begin(), all.end(), 0);
  return best_load(all);
}

std::string NvcompPeer::describe(const Load& load) const {
  Names picks;
  for (const StoredBuffer* stored : load.buffers)
    picks.push_back(buffers_[load.selection[picks.size()]].name + ": " + name_of(stored->codec()));
  return fmt::format("{}", fmt::join(picks, "; "));
}

Result NvcompPeer::time_load(const Load& load, unsigned runs, bool verify) const {
  const Arena::Scope scope(gpu_.arena());
  std::vector<RawBuffer> raw;
  raw.reserve(load.selection.size());
  for (const std::size_t buffer : load.selection) raw.push_back(buffers_[buffer]);
  const auto outputs = gpu_.arena().take_like(raw);
  const Pipeline pipeline(gpu_, load.buffers, outputs, load.piece_bytes);
  const Timing timing = repeat(runs, [&] {
    gpu_.poison(outputs);
    return wall_ms([&] { pipeline.run(); });
  });
  pipeline.check();
  return {.timing = timing, .raw_bytes = total_bytes(raw), .verified = verify && gpu_.matches(outputs, raw)};
}

Result NvcompPeer::measure_load() {
  const Load& load = whole_load();
  Result result = time_load(load, settings_.runs, /*verify=*/true);
  const auto [stored_bytes, decode_ms] = costs_of(load.buffers);
  result.stored_bytes = stored_bytes;
  result.fields = {
      {"codec", describe(load)},
      {"version", nvcomp_version()},
      {"piece_bytes", load.piece_bytes},
      {"decode_alone_ms", decode_ms},
      {"highest_deflate_level", unsigned(settings_.deflate_level)},
      {"untimed", "searching, compressing, pinning, allocating, pointer arrays, reading statuses"}};
  return result;
}

Result NvcompPeer::measure_decode(RawBuffers column) {
  const Load& load = whole_load();
  const Arena::Scope scope(gpu_.arena());
  std::vector<DeviceChunks> inputs;
  for (const RawBuffer& raw : column) {
    inputs.push_back(upload(gpu_, *load.buffers[index_of(raw)]));
  }
  return time_decode(gpu_, settings_.runs, inputs, column);
}

// Null if nothing compresses the buffer.
const Codec* NvcompPeer::fastest_codec(std::size_t buffer) {
  const RawBuffer& raw = buffers_[buffer];
  std::map<double, const Codec*> finalists;
  for (const Choice& choice : search().by_decode_speed(buffer)) {
    if (finalists.size() == fastest_finalists) break;
    attempt(choice.codec->name + " on " + raw.name, [&] {
      const Arena::Scope scope(gpu_.arena());
      finalists[checked_decode_ms(gpu_, compress_whole(gpu_, *choice.codec, raw), raw)] = choice.codec;
    });
  }
  return finalists.empty() ? nullptr : finalists.begin()->second;
}

Result NvcompPeer::measure_fastest_decode(RawBuffers column) {
  const Arena::Scope scope(gpu_.arena());
  std::vector<DeviceChunks> inputs;
  for (const RawBuffer& raw : column) {
    const Codec* codec = fastest_codec(index_of(raw));
    inputs.push_back(codec == nullptr ? upload(gpu_, StoredBuffer(raw)) : compress_whole(gpu_, *codec, raw));
  }
  return time_decode(gpu_, settings_.runs, inputs, column);
}

}  // namespace zipflow::bench
