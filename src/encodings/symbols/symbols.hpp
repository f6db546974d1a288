// Words as symbols of a small alphabet, for the encodings that store symbols: a word is a base, plus a symbol
// shifted left, plus low bits that are stored as they are. See spec.md.
#pragma once

#include "encodings/encoding.hpp"

namespace zipflow::detail::symbols {

inline constexpr u32 symbol_bits = 16;

// An encoding's own parameters follow these, and its own buffers come before the low bits.
enum { base_parameter, shift_parameter, alphabet_parameter, parameter_count };

struct Split {
  Plan plan;  // has the parameters above, and the low bits as its only buffer
  Array<u16> symbols;

  u32 alphabet() const { return plan.parameters[alphabet_parameter]; }
  void add_buffer(Bytes bytes) { plan.buffers.emplace(plan.buffers.end() - 1, std::move(bytes)); }
};

// The shift that brings values this far apart into an alphabet. If any is needed, a smaller table is the
// better buy.
constexpr u32 least_shift(u64 spread) {
  return spread >> symbol_bits == 0 ? 0 : std::bit_width(spread >> 12);
}

template <class T>
Split split(std::span<const T> values, u32 (*shift_for)(u64 spread) = least_shift);

void validate(const Plan& plan);

template <class T>
void join(const Plan& plan, Inputs inputs, Tile tile, const u32* symbols, T* out);
// From a stage that yields symbols to one that yields the plan's words.
StageId lower_join(const Plan& plan, DomainId domain, StageId symbols, Graph& graph);

}  // namespace zipflow::detail::symbols
