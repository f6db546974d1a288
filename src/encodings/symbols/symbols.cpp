#include "encodings/symbols/symbols.hpp"

#include "codecs/bits.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail::symbols {
namespace {

constexpr Step add_base_step{"AddBase", "encodings/symbols/symbols.cuh"};
constexpr Step add_low_bits_step{"AddLowBits", "encodings/symbols/symbols.cuh"};

}  // namespace

template <class T>
Split split(std::span<const T> values, u32 (*shift_for)(u64 spread)) {
  const simd::Range<T> range = simd::tightest_range(values);
  const T base = range.low;
  const T spread = range.high - base;
  const u32 shift = shift_for(spread);
  Split parts{{.parameters = {base, shift, (spread >> shift) + u64{1}}}, Array<u16>(values.size())};
  std::ranges::transform(values, parts.symbols.begin(), [=](T value) { return (value - base) >> shift; });

  Bytes low_bits(shift == 0 ? 0 : packed_bytes(values.size() * shift), 0);
  if (shift != 0) {
    BitWriter writer(low_bits.data());
    for (const T value : values) writer.push_wide((value - base) & low_mask(shift), shift);
  }
  parts.plan.buffers.emplace_back(std::move(low_bits));
  return parts;
}

void validate(const Plan& plan) {
  const u64 shift = plan.parameters[shift_parameter];
  require_intact(shift < 8 * word_size(plan) && (plan.parameters[alphabet_parameter] - 1) >> symbol_bits == 0,
                 "symbols have an impossible shift or alphabet");
  require_size(plan.buffers.back(), shift == 0 ? 0 : packed_bytes(plan.count * shift));
}

template <class T>
void join(const Plan& plan, Inputs inputs, Tile tile, const u32* symbols, T* out) {
  const T base = plan.parameters[base_parameter];
  const u32 shift = plan.parameters[shift_parameter];
  for (u32 i = 0; i < tile.count; ++i) out[i] = base + (T{symbols[i]} << shift);
  if (shift == 0) return;
  const u8* low_bits = contents<u8>(plan.buffers.back(), inputs);
  for (u32 i = 0; i < tile.count; ++i)
    out[i] += bits_at<T>(low_bits, u64{tile.start + i} * shift) & low_mask(shift);
}

StageId lower_join(const Plan& plan, DomainId domain, StageId symbols, Graph& graph) {
  const u64 base = plan.parameters[base_parameter];
  const u64 shift = plan.parameters[shift_parameter];
  if (shift == 0) return graph.add({&add_base_step, lane_of(plan.kind), domain}, {base}, {symbols});
  return graph.add({&add_low_bits_step, lane_of(plan.kind), domain}, {base, shift, plan.buffers.back()},
                   {symbols});
}

template Split split(std::span<const u32>, u32 (*)(u64));
template Split split(std::span<const u64>, u32 (*)(u64));
template void join(const Plan&, Inputs, Tile, const u32*, u32*);
template void join(const Plan&, Inputs, Tile, const u32*, u64*);

}  // namespace zipflow::detail::symbols
