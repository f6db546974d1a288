// Each measurement makes what it needs from the raw bytes, so that one failure loses no other.
#include "gpu/chunks_suite.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "gpu/codec_cases.hpp"
#include "peer/batch.hpp"
#include "synthetic.hpp"

namespace zipflow::bench {
namespace {

constexpr std::size_t batch_bytes = 256 * mib;
// An encoder of nvCOMP's competes if its output is at most this much larger than that of its default.
constexpr double size_tolerance = 1.02;

// Uniform in their logarithm, and whole multiples of what nvCOMP needs.
std::vector<std::size_t> chunk_sizes(const BatchShape& shape, std::size_t total) {
  std::mt19937_64 random(total);
  std::uniform_real_distribution<double> share;
  std::vector<std::size_t> sizes;
  for (; total > 0; total -= sizes.back()) {
    const double size =
        shape.least_bytes * std::pow(1.0 * shape.most_bytes / shape.least_bytes, share(random));
    sizes.push_back(std::min(round_up(std::size_t(size), chunk_alignment), total));
  }
  return sizes;
}

std::size_t aligned_total(const std::vector<std::size_t>& sizes) {
  std::size_t total = 0;
  for (const std::size_t size : sizes) total += round_up(size, chunk_alignment);
  return total;
}

// End to end, each of them aligned.
Chunks lay_out(Bytes block, const std::vector<std::size_t>& sizes) {
  Chunks chunks;
  std::size_t start = 0;
  for (const std::size_t size : sizes) {
    chunks.push_back(block.subspan(start, size));
    start += round_up(size, chunk_alignment);
  }
  return chunks;
}

// The same places in another block.
Chunks moved_to(Bytes to, Bytes from, Chunks chunks) {
  for (Bytes& chunk : chunks) chunk = to.subspan(chunk.data() - from.data(), chunk.size());
  return chunks;
}

std::vector<ByteChunk> paired(const Chunks& inputs, const Chunks& outputs) {
  std::vector<ByteChunk> pairs(inputs.size());
  for (std::size_t k = 0; k < inputs.size(); ++k) pairs[k] = {inputs[k], outputs[k]};
  return pairs;
}

// The parts of `outputs` that were written. Throws if a chunk failed.
Chunks written_parts(const ChunkResults& results, Chunks outputs) {
  const std::span<const ChunkResult> each = results.wait();
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    if (each[k].error) throw std::runtime_error(fmt::format("chunk {}: {}", k, each[k].cause));
    outputs[k] = outputs[k].first(each[k].size);
  }
  return outputs;
}

std::size_t total_size(const Chunks& chunks) {
  return std::transform_reduce(chunks.begin(), chunks.end(), std::size_t{0}, std::plus(),
                               std::mem_fn(&Bytes::size));
}

class ChunkRace {
 public:
  ChunkRace(const Settings& settings, const Gpu& gpu, const RawBuffer& data, Bytes resident,
            const BenchedCodec& codec, const BatchShape& shape)
      : settings_(settings),
        gpu_(gpu),
        data_(data),
        codec_(codec),
        sizes_(chunk_sizes(shape, resident.size())),
        raw_(lay_out(resident, sizes_)),
        peers_(chunk_codecs(codec.peer, shape.most_bytes)) {}

  Result encode_with_zipflow() const {
    const Arena::Scope scope(gpu_.arena());
    const auto [block, slots] = take_slots();
    auto [result, written] = time_zipflow(encode_chunks, raw_, block, slots);
    result.stored_bytes = total_size(written);
    result.verified = decodes_on_cpu(block, written);
    return result;
  }

  Result decode_with_zipflow() const {
    const Arena::Scope scope(gpu_.arena());
    const Chunks stored = codec_.peer_reads_it ? encode_on_cpu() : encode_on_gpu();
    const Bytes block = gpu_.arena().take(raw_bytes());
    auto [result, written] = time_zipflow(decode_chunks, stored, block, lay_out(block, sizes_));
    result.stored_bytes = total_size(stored);
    result.verified = total_size(written) == raw_bytes() && gpu_.matches({block}, {&data_, 1});
    return result;
  }

  Result encode_with_nvcomp() const {
    return fastest(peers_, [&](const Codec& peer) {
      const Encoder encoder(gpu_, peer, raw_);
      const Timing timing = repeat(settings_.runs, [&] {
        gpu_.poison({encoder.output()});
        return gpu_.device_ms([&] { encoder.launch(gpu_.stream()); });
      });
      const Chunks written = encoder.results(gpu_);
      return Result{timing,
                    raw_bytes(),
                    total_size(written),
                    time_peer_decode(peer, written, 1).verified,
                    {{"scratch_bytes", encoder.scratch_bytes()}}};
    });
  }

  // Its options for a standard format differ only in the encoder.
  Result decode_with_nvcomp() const {
    return fastest(std::span(peers_).first(codec_.peer_reads_it ? 1 : peers_.size()), [&](const Codec& peer) {
      if (codec_.peer_reads_it) return time_peer_decode(peer, encode_on_cpu(), settings_.runs);
      const Encoder encoder(gpu_, peer, raw_);
      encoder.launch(gpu_.stream());
      return time_peer_decode(peer, encoder.results(gpu_), settings_.runs);
    });
  }

 private:
  std::size_t raw_bytes() const { return data_.bytes().size(); }
  CodecOptions on_gpu() const {
    return {.device = Device::cuda(), .stream = gpu_.stream(), .allocator = gpu_.allocator()};
  }

  std::vector<std::size_t> bounds() const {
    std::vector<std::size_t> all = sizes_;
    for (std::size_t& size : all) size = encoded_bound(codec_.id, size);
    return all;
  }

  std::pair<Bytes, Chunks> take_slots() const {
    const std::vector<std::size_t> sizes = bounds();
    const Bytes block = gpu_.arena().take(aligned_total(sizes));
    return {block, lay_out(block, sizes)};
  }

  // By the format's own library at its usual level, and then brought to the GPU.
  Chunks encode_on_cpu() const {
    const auto [block, slots] = take_slots();
    const HostBuffer host(block.size());
    const Chunks host_slots = moved_to(host.bytes(), block, slots);
    const Chunks written =
        written_parts(encode_chunks(codec_.id, paired(lay_out(data_.bytes(), sizes_), host_slots),
                                    {.device = Device::cpu()}),
                      host_slots);
    gpu_.copy(block.data(), host.bytes().data(), block.size());
    gpu_.wait();
    return moved_to(block, host.bytes(), written);
  }

  Chunks encode_on_gpu() const {
    const Chunks slots = take_slots().second;
    return written_parts(encode_chunks(codec_.id, paired(raw_, slots), on_gpu()), slots);
  }

  // That is the format's own library, if it has one.
  bool decodes_on_cpu(Bytes block, const Chunks& stored) const {
    const HostBuffer host(block.size());
    const HostBuffer decoded(raw_bytes());
    gpu_.copy(host.bytes().data(), block.data(), block.size());
    gpu_.wait();
    const Chunks outputs = lay_out(decoded.bytes(), sizes_);
    const ChunkResults results = decode_chunks(
        codec_.id, paired(moved_to(host.bytes(), block, stored), outputs), {.device = Device::cpu()});
    return total_size(written_parts(results, outputs)) == raw_bytes() &&
           std::memcmp(decoded.bytes().data(), data_.bytes().data(), raw_bytes()) == 0;
  }

  std::pair<Result, Chunks> time_zipflow(decltype(encode_chunks) code, const Chunks& inputs, Bytes block,
                                         const Chunks& outputs) const {
    const std::vector<ByteChunk> chunks = paired(inputs, outputs);
    const std::size_t free_bytes = gpu_.arena().rest().size();
    Result result{.raw_bytes = raw_bytes()};
    Chunks written;
    result.timing = repeat(settings_.runs, [&] {
      const Arena::Scope scope(gpu_.arena());
      std::optional<ChunkResults> results;
      double call_ms = 0;
      gpu_.poison({block});
      const double ms =
          gpu_.device_ms([&] { call_ms = wall_ms([&] { results = code(codec_.id, chunks, on_gpu()); }); });
      written = written_parts(*results, outputs);
      result.fields = {{"scratch_bytes", free_bytes - gpu_.arena().rest().size()}, {"call_ms", call_ms}};
      return ms;
    });
    return {result, written};
  }

  Result time_peer_decode(const Codec& peer, const Chunks& stored, unsigned runs) const {
    const Bytes block = gpu_.arena().take(raw_bytes());
    const Decoder decoder(gpu_, peer, stored, lay_out(block, sizes_));
    const Bytes scratch = gpu_.arena().take(decoder.scratch_bytes());
    const Timing timing = repeat(runs, [&] {
      gpu_.poison({block});
      return gpu_.device_ms([&] { decoder.launch(scratch, gpu_.stream()); });
    });
    decoder.check(gpu_);
    return {timing,
            raw_bytes(),
            total_size(stored),
            gpu_.matches({block}, {&data_, 1}),
            {{"scratch_bytes", scratch.size()}}};
  }

  Result fastest(std::span<const Codec> peers, const std::function<Result(const Codec&)>& measure) const {
    std::vector<Result> results;
    for (const Codec& peer : peers) {
      attempt(peer.name, [&] {
        const Arena::Scope scope(gpu_.arena());
        Result result = measure(peer);
        result.fields.insert({{"codec", peer.name}, {"version", nvcomp_version()}});
        if (!result.verified) throw std::runtime_error("its output is wrong");
        if (results.empty() || result.stored_bytes <= size_tolerance * results[0].stored_bytes)
          results.push_back(result);
      });
    }
    if (results.empty()) throw std::runtime_error("no configuration worked");
    return std::ranges::min(results, {}, [](const Result& result) { return result.timing.median_ms; });
  }

  const Settings& settings_;
  const Gpu& gpu_;
  const RawBuffer& data_;
  const BenchedCodec& codec_;
  std::vector<std::size_t> sizes_;
  Chunks raw_;
  std::vector<Codec> peers_;
};

void run_chunk_cases(const Settings& settings, const Gpu& gpu, const std::string& name,
                     const BatchShape& shape, Report& report) {
  const double scale = settings.scale.value_or(1);
  const Arena::Scope scope(gpu.arena());
  std::optional<RawBuffer> data;
  Bytes resident;
  const auto prepare = [&] {
    const HostBuffer whole = bytes_named(settings, name, scale);
    const std::size_t size = std::min(whole.bytes().size(), std::size_t(batch_bytes * scale));
    resident = gpu.arena().take(size / chunk_alignment * chunk_alignment);
    gpu.copy(resident.data(), whole.bytes().data(), resident.size());
    gpu.wait();
    data = {name, 0, 1, whole.first(resident.size())};
    report.set_context({gpu.name(), scale, resident.size()});
  };
  for (const BenchedCodec& codec : benched_codecs) {
    const auto add = [&](const char* direction, const char* subject, Result (ChunkRace::*measure)() const) {
      const std::string label = codec_case(codec.name, direction, name, shape);
      if (!settings.wants_case(label) || !settings.wants(subject)) return;
      report.add({"codecs", label, subject}, [&] {
        if (!data) prepare();
        return (ChunkRace(settings, gpu, *data, resident, codec, shape).*measure)();
      });
    };
    add("encode", "zipflow", &ChunkRace::encode_with_zipflow);
    if (shape.most_bytes <= codec.most_peer_bytes) add("encode", "nvcomp", &ChunkRace::encode_with_nvcomp);
    add("decode", "zipflow", &ChunkRace::decode_with_zipflow);
    add("decode", "nvcomp", &ChunkRace::decode_with_nvcomp);
  }
}

}  // namespace

HostBuffer bytes_named(const Settings& settings, std::string_view name, double scale) {
  if (name == "text") return read_file(tpch_text_file(settings.data, scale, "lineitem"));
  if (name == "skewed") return distribution(name).values(std::size_t(1e8 * scale));
  return repeat_files(settings.source, std::size_t(512.0 * mib * scale));
}

void run_chunk_codecs(const Settings& settings, const Gpu& gpu, Report& report) {
  // The usual shape comes first, since a kernel that faults on another ends the context.
  for (const BatchShape& shape : batch_shapes) {
    for (const std::string_view name : codec_data)
      run_chunk_cases(settings, gpu, std::string(name), shape, report);
  }
}

}  // namespace zipflow::bench
