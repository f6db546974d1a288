// Byte streams: a step takes two bytes out of a wider state, which halves the refills.
#include <array>

#include "base/error.hpp"
#include "codecs/rans/rans.hpp"

namespace zipflow::detail::rans {
namespace {

constexpr u32 pair_precision = 2 * byte_precision;
constexpr u64 least_wide_state = u64{1} << pair_precision;
constexpr u32 step_bytes = 2 * max_lanes;

using WideStates = std::array<u64, max_lanes>;
using StepBytes = std::array<u8, step_bytes>;

}  // namespace

// The device keeps a frequency in as many bits as the precision, so no byte may have all the slots.
Model make_byte_model(Counts counts) {
  if (std::ranges::count(counts, 0) == byte_alphabet - 1) counts[counts[0] == 0 ? 0 : 1] = 1;
  return make_model(counts, byte_precision);
}

void Encoder::encode_bytes(std::span<const u8> bytes, Array<u32>& words) const {
  const u64 steps = divide_up(bytes.size(), step_bytes);
  Array<u32> emitted(steps * max_lanes + 1);
  u32* first = emitted.end();
  WideStates states;
  states.fill(least_wide_state);
  const auto step = [&, shares = shares_.data()](const u8* taken) {
    for (u32 lane = max_lanes; lane-- > 0;) {
      const Share low = shares[taken[lane]];
      const Share high = shares[taken[max_lanes + lane]];
      const u32 frequency = low.frequency * high.frequency;
      u64 state = states[lane];
      const u32 full = state >> 32 >= frequency ? 1 : 0;
      first[-1] = state;
      first -= full;
      state >>= 32 * full;
      const u32 place = state % frequency;
      states[lane] = state / frequency << pair_precision |
                     (high.first_slot + place / low.frequency) << byte_precision |
                     (low.first_slot + place % low.frequency);
    }
  };
  StepBytes last;
  last.fill(bytes.back());
  std::ranges::copy(bytes.subspan((steps - 1) * step_bytes), last.begin());
  step(last.data());
  for (u64 index = steps - 1; index-- > 0;) step(&bytes[index * step_bytes]);

  std::memcpy(words.extend(2 * max_lanes), states.data(), sizeof states);
  words.append({first, emitted.end()});
}

void Decoder::decode_bytes(std::span<const u32> words, std::span<u8> bytes) const {
  constexpr const char* cause = "rANS bytes do not fill their stream";
  constexpr u32 slot_count = 1 << byte_precision;
  require_intact(words.size() >= 2 * max_lanes, cause);
  WideStates states;
  std::memcpy(states.data(), words.data(), sizeof states);
  words = words.subspan(2 * max_lanes);

  const Slot* slots = slots_.data();
  std::array<u32, max_lanes> last_words{};
  for (std::size_t done = 0; done < bytes.size(); done += step_bytes) {
    if (words.size() < max_lanes) std::ranges::copy(words, last_words.begin());
    const u32* refills = words.size() < max_lanes ? last_words.data() : words.data();
    std::size_t taken = 0;
    StepBytes decoded;
    for (u32 lane = 0; lane < max_lanes; ++lane) {
      const Slot& low = slots[states[lane] % slot_count];
      const Slot& high = slots[states[lane] / slot_count % slot_count];
      const u64 rest = static_cast<u32>(states[lane] >> pair_precision);
      const u64 state = (rest * high.frequency + high.place) * low.frequency + low.place;
      const u64 empty = u64{0} - (state < least_wide_state ? 1 : 0);
      states[lane] = state ^ ((state ^ (state << 32 | refills[taken])) & empty);
      taken -= empty;
      decoded[lane] = low.symbol;
      decoded[max_lanes + lane] = high.symbol;
    }
    require_intact(taken <= words.size(), cause);
    words = words.subspan(taken);
    std::copy_n(decoded.begin(), std::min<u64>(step_bytes, bytes.size() - done), &bytes[done]);
  }
  require_intact(words.empty() && std::ranges::count(states, least_wide_state) == max_lanes, cause);
}

}  // namespace zipflow::detail::rans
