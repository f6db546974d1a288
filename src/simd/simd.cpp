// Highway includes this file once for each instruction set. Plain loops are left to the compiler's
// vectoriser.
#include "simd/simd.hpp"

#include <algorithm>

#include "simd/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace zipflow::detail::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A period of as many values as T has bits fills exactly `width` words, so one set of shuffles serves them
// all. A vector's values start within as many words as it has lanes, and end within the same words moved by
// one.
template <class T>
void unpack(const u8* packed, u32 width, std::size_t count, T* out) {
  constexpr u32 period = 8 * sizeof(T);
  const hn::CappedTag<T, 64 / sizeof(T)> tag;
  const u32 lanes = hn::Lanes(tag);
  HWY_ALIGN T words[period];
  HWY_ALIGN T shifts[period];
  for (u32 i = 0; i < period; ++i) {
    words[i] = i * width / period - (i - i % lanes) * width / period;
    shifts[i] = i * width % period;
  }
  const auto mask = hn::Set(tag, width == period ? ~T{0} : (T{1} << width) - 1);
  const auto top = hn::Set(tag, period - 1);
  const auto unpack_period = [&](const T* in, T* values) HWY_ATTR {
    for (u32 i = 0; i < period; i += lanes) {
      const T* first = in + i * width / period;
      const auto word = hn::IndicesFromVec(tag, hn::Load(tag, words + i));
      const auto shift = hn::Load(tag, shifts + i);
      const auto low = hn::TableLookupLanes(hn::LoadU(tag, first), word);
      const auto high = hn::TableLookupLanes(hn::LoadU(tag, first + 1), word);
      const auto joined = hn::Or(hn::Shr(low, shift), hn::Shl(hn::Add(high, high), hn::Sub(top, shift)));
      hn::StoreU(hn::And(joined, mask), tag, values + i);
    }
  };

  const auto* in = reinterpret_cast<const T*>(packed);
  for (; count >= period; count -= period, in += width, out += period) unpack_period(in, out);
  if (count == 0) return;
  T rest[period];
  unpack_period(in, rest);
  std::copy_n(rest, count, out);
}

template <class T>
void scale(T base, T factor, std::size_t count, T* values) {
  if (factor == 1) {
    for (std::size_t i = 0; i < count; ++i) values[i] += base;
  } else {
    for (std::size_t i = 0; i < count; ++i) values[i] = base + factor * values[i];
  }
}

template <class T>
void gather(const T* HWY_RESTRICT table, const u32* HWY_RESTRICT codes, std::size_t count,
            T* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) out[i] = table[codes[i]];
}

template <class T>
void widen(const u32* HWY_RESTRICT values, std::size_t count, T* HWY_RESTRICT out) {
  for (std::size_t i = 0; i < count; ++i) out[i] = values[i];
}

template <class T>
Range<T> range(const T* values, std::size_t count, T flip) {
  T low = ~T{0};
  T high = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const T value = values[i] ^ flip;
    low = value < low ? value : low;
    high = value > high ? value : high;
  }
  return {low ^ flip, high ^ flip};
}

template <class T>
T any_bits(const T* values, std::size_t count) {
  T bits = 0;
  for (std::size_t i = 0; i < count; ++i) bits |= values[i];
  return bits;
}

// The radix has at most 17 bits, so the high word of a product comes from its factor's halves.
void split_digits(std::span<const u32> fractions, u32 radix, u32 digits, u32* out) {
  const hn::CappedTag<u32, digits_overrun / 2> tag;
  HWY_ALIGN u32 powers[digits_overrun] = {1};
  for (u32 k = 1; k < digits_overrun; ++k) powers[k] = powers[k - 1] * radix;
  const auto base = hn::Set(tag, radix);
  for (const u32 fraction : fractions) {
    for (u32 k = 0; k < digits; k += hn::Lanes(tag)) {
      const auto rest = hn::Mul(hn::Set(tag, fraction), hn::Load(tag, powers + k));
      const auto carry = hn::ShiftRight<16>(hn::Mul(hn::And(rest, hn::Set(tag, 0xffff)), base));
      hn::StoreU(hn::ShiftRight<16>(hn::Add(hn::Mul(hn::ShiftRight<16>(rest), base), carry)), tag, out + k);
    }
    out += digits;
  }
}

template <class T>
constexpr Loops<T> table{unpack<T>, scale<T>, gather<T>, widen<T>, range<T>, any_bits<T>};

const Loops<u32>* loops32() { return &table<u32>; }
const Loops<u64>* loops64() { return &table<u64>; }
const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace zipflow::detail::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace zipflow::detail::simd {

HWY_EXPORT(loops32);
HWY_EXPORT(loops64);
HWY_EXPORT(split_digits);
HWY_EXPORT(target_name);

template <>
const Loops<u32>& loops() {
  return *HWY_DYNAMIC_DISPATCH(loops32)();
}

template <>
const Loops<u64>& loops() {
  return *HWY_DYNAMIC_DISPATCH(loops64)();
}

void take_digits(std::span<const u32> fractions, u32 radix, u32 digits, u32* out) {
  HWY_DYNAMIC_DISPATCH(split_digits)(fractions, radix, digits, out);
}

std::string_view instruction_set() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace zipflow::detail::simd
#endif
