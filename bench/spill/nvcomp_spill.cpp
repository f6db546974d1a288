// Runs the winners of the races on all of an input's buffers.
#include "spill/nvcomp_spill.hpp"

#include <fmt/core.h>

#include <cstring>
#include <optional>

namespace zipflow::bench {
namespace {

// The races take too few runs to tell close rivals apart, so these are all measured in full.
constexpr std::size_t places_measured = 2;
// Enough to fill the card, in whole chunks of every size.
constexpr std::size_t overlap_piece_bytes = 64 * mib;

TripCost measure_link(const SpillInput& input, Tier tier) {
  if (tier == Tier::compressed) return {};
  const Arena::Scope scope(input.gpu.arena());
  const Bytes host = input.landing(tier);
  const Bytes device = input.gpu.arena().take(std::min(host.size(), overlap_piece_bytes));
  const auto cost = [&](void* to, const void* from) {
    const auto copy = [&] {
      input.gpu.copy(to, from, device.size());
      input.gpu.wait();
    };
    return repeat(3, [&] { return wall_ms(copy); }).median_ms / device.size();
  };
  return {cost(host.data(), device.data()), cost(device.data(), host.data())};
}

// A part of a buffer that is one call in each direction.
struct TripPiece {
  Encoder encoder;
  Decoder decoder;
  Bytes decoder_scratch;
  Bytes packed;  // empty if it stays on the GPU
  Bytes landing;
  OwnedEvent ready = make_event(cudaEventDisableTiming);
};

class NvcompTrip {
 public:
  NvcompTrip(const SpillInput& input, Tier tier, const std::vector<const Codec*>& codecs)
      : input_(input), gpu_(input.gpu), moves_(tier != Tier::compressed) {
    input.upload(input.device);
    for (std::size_t buffer = 0; buffer < codecs.size(); ++buffer) {
      const Bytes whole = input.device[buffer];
      for (const Bytes raw : split(whole, moves_ ? overlap_piece_bytes : whole.size())) {
        add_piece(*codecs[buffer], raw, input.landing(tier).subspan(moves_ ? stored_bytes_ : 0));
      }
    }
  }

  Result measure() const {
    const auto poison = [&] {
      gpu_.poison(input_.device);
      for (const TripPiece& piece : pieces_) gpu_.poison({piece.packed});
    };
    Result result = time_round_trip(input_, {[&] { send(); }, poison, [&] { fetch(); }});
    std::uint64_t scratch = 0;
    for (const TripPiece& piece : pieces_) {
      piece.decoder.check(gpu_);
      scratch += piece.encoder.memory_bytes();
    }
    set_sizes(result, moves_ ? 0 : stored_bytes_, moves_ ? stored_bytes_ : 0);
    result.fields["scratch_and_output_bytes"] = scratch;
    result.verified = gpu_.matches(input_.device, input_.host);
    return result;
  }

 private:
  void add_piece(const Codec& codec, Bytes raw, Bytes landing) {
    const Encoder encoder(gpu_, codec, raw);
    encoder.launch(gpu_.stream());
    Chunks stored = encoder.results(gpu_);
    const std::size_t size = stored_size(stored);
    const Bytes packed = gpu_.arena().take(moves_ ? size : 0);
    if (moves_) stored = pack(stored, compressed_stride(codec), landing, packed);
    const Decoder decoder(gpu_, codec, stored, split(raw, codec.chunk_bytes));
    pieces_.push_back({encoder, decoder, gpu_.arena().take(decoder.scratch_bytes()), packed, landing});
    stored_bytes_ += size;
  }

  // Lays the chunks end to end in `packed`, by way of the host.
  Chunks pack(const Chunks& spread, std::size_t stride, Bytes host, Bytes packed) const {
    if (packed.size() > host.size()) throw std::runtime_error("it expands the data");
    Chunks chunks(spread.size());
    for (std::size_t index = 0, offset = 0; index < spread.size(); ++index) {
      chunks[index] = packed.subspan(offset, spread[index].size());
      offset += round_up(spread[index].size(), chunk_alignment);
    }
    gpu_.read_back({spread[0].data(), spread.size() * stride}, stride, [&](std::size_t index, Bytes chunk) {
      std::memcpy(&host[chunks[index].data() - packed.data()], chunk.data(), chunks[index].size());
    });
    gpu_.copy(packed.data(), host.data(), packed.size());
    gpu_.wait();
    return chunks;
  }

  // A copy with pageable memory holds up the host, so every kernel is queued before the first.
  void send() const {
    for (const TripPiece& piece : pieces_) {
      piece.encoder.launch(gpu_.stream());
      if (moves_) must(cudaEventRecord(piece.ready.get(), gpu_.stream()));
    }
    if (!moves_) return;
    for (const TripPiece& piece : pieces_) {
      must(cudaStreamWaitEvent(link_.get(), piece.ready.get()));
      must(cudaMemcpyAsync(piece.landing.data(), piece.packed.data(), piece.packed.size(),
                           cudaMemcpyDeviceToHost, link_.get()));
    }
    must(cudaStreamSynchronize(link_.get()));
  }

  // Some decoders hold up the host, so the copies stay a piece ahead.
  void fetch() const {
    if (moves_) copy_back(pieces_[0]);
    for (std::size_t index = 0; index < pieces_.size(); ++index) {
      const TripPiece& piece = pieces_[index];
      if (moves_ && index + 1 < pieces_.size()) copy_back(pieces_[index + 1]);
      if (moves_) must(cudaStreamWaitEvent(gpu_.stream(), piece.ready.get()));
      piece.decoder.launch(piece.decoder_scratch, gpu_.stream());
    }
  }

  void copy_back(const TripPiece& piece) const {
    must(cudaMemcpyAsync(piece.packed.data(), piece.landing.data(), piece.packed.size(),
                         cudaMemcpyHostToDevice, link_.get()));
    must(cudaEventRecord(piece.ready.get(), link_.get()));
  }

  const SpillInput& input_;
  const Gpu& gpu_;
  const Arena::Scope scope_{gpu_.arena()};
  const bool moves_;
  const OwnedStream link_ = make_stream();
  std::vector<TripPiece> pieces_;
  std::size_t stored_bytes_ = 0;
};

std::string names_of(const std::vector<const Codec*>& codecs) {
  std::string names;
  for (const Codec* codec : codecs) names += (names.empty() ? "" : ", ") + codec->name;
  return names;
}

}  // namespace

NvcompSpill::NvcompSpill(const SpillInput& input, const std::vector<Route>& routes) : input_(input) {
  const Phase phase("race nvCOMP's configurations");
  std::vector<TripCost> costs;
  for (const Route& route : routes) {
    costs.push_back(costs_[route.tier] = measure_link(input, route.tier));
    if (route.tier == Tier::compressed) costs.push_back({.dense = true});
  }
  input.upload(input.device);
  for (std::size_t buffer = 0; buffer < input.host.size(); ++buffer) {
    races_.emplace_back(input.gpu, input.device[buffer], input.host[buffer].width, costs);
  }
}

Result NvcompSpill::measure(Tier tier, bool dense) const {
  TripCost cost = costs_.at(tier);
  cost.dense = dense;
  std::optional<Result> best;
  // Where the link takes most of the time, the sizes decide, and the races know those exactly.
  for (std::size_t place = 0; place < (tier == Tier::compressed ? places_measured : 1); ++place) {
    std::vector<const Codec*> codecs;
    codecs.reserve(races_.size());
    for (const Race& race : races_) codecs.push_back(&race.ranking(cost).at(place)->codec);
    attempt(names_of(codecs), [&] {
      Result result = NvcompTrip(input_, tier, codecs).measure();
      result.fields["codec"] = names_of(codecs);
      if (result.verified && (!best || result.timing.median_ms < best->timing.median_ms))
        best = std::move(result);
    });
  }
  if (!best) throw std::runtime_error("no configuration worked");
  best->fields["version"] = nvcomp_version();
  return *best;
}

}  // namespace zipflow::bench
