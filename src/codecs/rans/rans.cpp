#include "codecs/rans/rans.hpp"

#include <array>
#include <numeric>

#include "base/error.hpp"

namespace zipflow::detail::rans {
namespace {

constexpr u32 word_bits = 16;
// Every state is at least this between steps, and exactly this after its last.
constexpr u32 least_state = 1 << word_bits;

u64 sum_of(std::span<const u32> counts) { return std::accumulate(counts.begin(), counts.end(), u64{0}); }

}  // namespace

u32 precision_for(std::span<const u32> counts) {
  const u64 total = sum_of(counts);
  const u64 used = counts.size() - std::ranges::count(counts, 0);
  u32 precision = std::clamp<u32>(std::bit_width(used - 1) + 2, 9, max_precision);
  for (; precision < max_precision; ++precision) {
    // Every symbol gets a slot, however little of one it deserves.
    u64 undeserved = 0;
    for (const u64 count : counts) undeserved += count == 0 ? 0 : total - std::min(total, count << precision);
    if (undeserved <= (total << precision) / 128) break;
  }
  return precision;
}

// Rare symbols go first, so that the common ones absorb the rounding.
Model make_model(std::span<const u32> counts, u32 precision) {
  Model model{Weights(counts.size()), precision};
  u64 total = sum_of(counts);
  u64 slots = u64{1} << precision;
  std::vector<u32> symbols = commonest_first(counts);
  std::ranges::reverse(symbols);
  for (const u32 symbol : symbols) {
    slots -= model.frequencies[symbol] = std::max<u64>((counts[symbol] * slots + total / 2) / total, 1);
    total -= counts[symbol];
  }
  return model;
}

Encoder::Encoder(const Model& model) : precision_(model.precision) {
  u32 slot = 0;
  for (const u32 frequency : model.frequencies)
    shares_.push_back({std::exchange(slot, slot + frequency), frequency});
}

// Works from the last symbol to the first, so that the decoder reads forwards.
void Encoder::encode(std::span<const u16> symbols, u32 lanes, Array<u32>& words) const {
  Array<u16> emitted(symbols.size() + 1);
  u16* first = emitted.end();
  std::array<u32, max_lanes> states;
  states.fill(least_state);
  const u32 precision = precision_;
  for (std::size_t step = divide_up(symbols.size(), lanes); step-- > 0;) {
    for (u32 lane = std::min<u64>(lanes, symbols.size() - step * lanes); lane-- > 0;) {
      const Share share = shares_[symbols[step * lanes + lane]];
      u32 state = states[lane];
      const u32 full = state >> (32 - precision) >= share.frequency ? 1 : 0;
      first[-1] = state;
      first -= full;
      state >>= full * word_bits;
      states[lane] = (state / share.frequency << precision) + state % share.frequency + share.first_slot;
    }
  }
  words.append(std::span(states).first(lanes));
  const std::size_t count = emitted.end() - first;
  u32* out = words.extend(divide_up(count, 2));
  if (count % 2 != 0) out[count / 2] = 0;
  std::memcpy(out, first, count * sizeof(u16));
}

Decoder::Decoder(const Model& model) : slots_(u64{1} << model.precision), precision_(model.precision) {
  require_intact(sum_of(model.frequencies) == slots_.size(), "a table of frequencies has the wrong sum");
  auto slot = slots_.begin();
  for (u32 symbol = 0; symbol < model.frequencies.size(); ++symbol) {
    const u32 frequency = model.frequencies[symbol];
    for (u32 place = 0; place < frequency; ++place)
      *slot++ = {static_cast<u16>(frequency), static_cast<u16>(place), static_cast<u16>(symbol)};
  }
}

void Decoder::decode(std::span<const u32> words, u32 lanes, std::span<u32> symbols) const {
  constexpr const char* cause = "rANS symbols do not fill their stream";
  require_intact(words.size() >= lanes, cause);
  std::array<u32, max_lanes> states;
  std::copy_n(words.begin(), lanes, states.begin());
  const u32* refills = words.data() + lanes;
  const std::size_t size = 2 * (words.size() - lanes);

  const Slot* slots = slots_.data();
  const u32 precision = precision_;
  const u32 mask = slots_.size() - 1;
  std::size_t taken = 0;
  const auto step = [&](std::size_t first, u32 count, const auto& word_at) {
    for (u32 lane = 0; lane < count; ++lane) {
      const Slot& slot = slots[states[lane] & mask];
      const u32 state = slot.frequency * (states[lane] >> precision) + slot.place;
      const u32 low = 0U - (state < least_state ? 1 : 0);
      states[lane] = state ^ ((state ^ (state << word_bits | word_at(taken))) & low);
      taken += low & 1;
      symbols[first + lane] = slot.symbol;
    }
  };
  for (std::size_t first = 0; first < symbols.size(); first += lanes) {
    const u32 count = std::min<u64>(lanes, symbols.size() - first);
    if (taken + count <= size) {
      step(first, count, [&](std::size_t index) { return load_at<u16>(refills, index); });
    } else {
      step(first, count,
           [&](std::size_t index) { return index < size ? load_at<u16>(refills, index) : u16{0}; });
    }
  }
  require_intact(
      align_up(taken, 2) == size && std::count(states.begin(), states.begin() + lanes, least_state) == lanes,
      cause);
}

}  // namespace zipflow::detail::rans
