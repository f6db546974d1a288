// Highway includes this file once for each instruction set.
//
// A core waits for memory longer than it computes, so both passes over a tile ask for half of the next one.
// Payloads are written to the caches, where the link finds them: the ring is small.
#include "live/rows.hpp"

#include <algorithm>

#include "simd/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "live/rows.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace zipflow::detail::live::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using wire::Method;
using wire::row_bytes;

// Into the second cache, which has more requests in flight than the first.
HWY_INLINE void ask_for(const u8* base, u64 offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<u64>(base) + offset), 0, 2);
}

template <class T>
struct Rows {
  using Tag = hn::CappedTag<T, row_bytes / sizeof(T)>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag tag{};
  static constexpr u32 word_bits = 8 * sizeof(T);
  static constexpr u32 lanes = hn::MaxLanes(tag);
  static constexpr u32 vector_bytes = lanes * sizeof(T);
  static constexpr u32 vectors = row_bytes / vector_bytes;  // in a row

  static HWY_INLINE Vector read(const u8* row, u32 k) {
    Vector vector;
    std::memcpy(&vector, row + k * vector_bytes, vector_bytes);
    return vector;
  }

  template <bool Streams = false>
  static HWY_INLINE void write(Vector vector, u8* row, u32 k) {
    if constexpr (Streams) {
      hn::Stream(vector, tag, reinterpret_cast<T*>(row) + k * lanes);
    } else {
      std::memcpy(row + k * vector_bytes, &vector, vector_bytes);
    }
  }

  template <bool Deltas>
  static HWY_INLINE Vector coded(const u8* row, u32 k) {
    return Deltas ? hn::Sub(read(row + row_bytes, k), read(row, k)) : read(row, k);
  }

  // Distances from the first value count as signed, so a range may straddle any point where numbers wrap.
  template <bool Deltas>
  static void fit(const u8* elements, wire::Tile& tile, u64 ahead) {
    using Signed = std::make_signed_t<T>;
    const hn::RebindToSigned<Tag> signed_tag;
    const T origin = hn::GetLane(coded<Deltas>(elements, 0));
    auto least = hn::Zero(signed_tag);
    auto most = least;
    auto differences = least;
    for (u64 row = 0, rows = tile.rows() - tile.whole_rows(); row < rows; ++row) {
      ask_for(elements, ahead + row * row_bytes / 2);
      HWY_UNROLL(4)
      for (u32 k = 0; k < vectors; ++k) {
        const auto distance = hn::BitCast(
            signed_tag, hn::Sub(coded<Deltas>(elements + row * row_bytes, k), hn::Set(tag, origin)));
        least = hn::Min(least, distance);
        most = hn::Max(most, distance);
        differences = hn::Or(differences, distance);
      }
    }

    HWY_ALIGN Signed found[3][lanes];
    hn::Store(least, signed_tag, found[0]);
    hn::Store(most, signed_tag, found[1]);
    hn::Store(differences, signed_tag, found[2]);
    Signed low = 0;
    Signed high = 0;
    T any = 0;
    for (u32 lane = 0; lane < lanes; ++lane) {
      low = std::min(low, found[0][lane]);
      high = std::max(high, found[1][lane]);
      any |= found[2][lane];
    }
    const T range = static_cast<T>(high) - static_cast<T>(low);
    tile.fit(static_cast<T>(origin + static_cast<T>(low)), std::bit_width(range), std::countr_zero(any));
  }

  // Codes are narrower than words.
  template <bool Deltas>
  static void pack(const u8* elements, const wire::Tile& tile, u8* out) {
    const Vector base = hn::Set(tag, static_cast<T>(tile.base));
    const int bits = tile.bits;
    const int zeros = tile.zeros;
    Vector codes[vectors];
    Vector words[vectors];
    for (Vector& word : words) word = hn::Zero(tag);
    int filled = 0;
    for (u64 row = 0, rows = tile.rows() - tile.whole_rows(); row < rows; ++row) {
      ask_for(elements, wire::tile_bytes + (wire::tile_bytes + row * row_bytes) / 2);
      HWY_UNROLL(4)
      for (u32 k = 0; k < vectors; ++k) {
        codes[k] = hn::Sub(coded<Deltas>(elements + row * row_bytes, k), base);
        if (zeros != 0) codes[k] = hn::ShiftRightSame(codes[k], zeros);
        words[k] = hn::Or(words[k], hn::ShiftLeftSame(codes[k], filled));
      }
      filled += bits;
      if (filled < int{word_bits}) continue;
      filled -= word_bits;
      HWY_UNROLL(4)
      for (u32 k = 0; k < vectors; ++k) {
        write(words[k], out, k);
        words[k] = hn::ShiftRightSame(codes[k], bits - filled);
      }
      out += row_bytes;
    }
    for (u32 k = 0; filled != 0 && k < vectors; ++k) write(words[k], out, k);
  }

  template <bool Streams>
  static void copy(const u8* from, u32 bytes, u8* to) {
    const u32 whole = align_down(bytes, row_bytes);
    for (u32 offset = 0; offset < whole; offset += row_bytes) {
      ask_for(from, wire::tile_bytes + offset);
      HWY_UNROLL(4)
      for (u32 k = 0; k < vectors; ++k) write<Streams>(read(from + offset, k), to + offset, k);
    }
    std::memcpy(to + whole, from + whole, bytes - whole);
  }

  static void fit_any(const u8* elements, wire::Tile& tile, u64 ahead) {
    if (tile.plan.method == Method::plain) return tile.make_plain();
    tile.plan.method == Method::deltas ? fit<true>(elements, tile, ahead) : fit<false>(elements, tile, ahead);
  }

  static void encode(const u8* elements, u64 addend, wire::Tile& tile, u8* payload) {
    fit_any(elements, tile, wire::tile_bytes);
    if (tile.plan.method == Method::deltas) {
      for (u32 k = 0; k < vectors; ++k)
        write(hn::Add(read(elements, k), hn::Set(tag, static_cast<T>(addend))), payload, k);
      return pack<true>(elements, tile, payload + row_bytes);
    }
    tile.plan.method == Method::plain ? copy<false>(elements, tile.bytes, payload)
                                      : pack<false>(elements, tile, payload);
    tile.base += addend;
  }

  template <bool Deltas, bool Streams>
  static void unpack(const u8* words, const wire::Tile& tile, u8* out) {
    const Vector base = hn::Set(tag, static_cast<T>(tile.base));
    const Vector mask = hn::Set(tag, static_cast<T>((u64{1} << tile.bits) - 1));
    const int bits = tile.bits;
    const int zeros = tile.zeros;
    const u8* const end = out + tile.bytes;
    Vector above[vectors];
    if constexpr (Deltas) {
      for (u32 k = 0; k < vectors; ++k) write<Streams>(above[k] = read(words, k), out, k);
      words += row_bytes;
      out += row_bytes;
    }
    for (int used = 0; out != end; out += row_bytes) {
      HWY_UNROLL(4)
      for (u32 k = 0; k < vectors; ++k) {
        Vector code = hn::ShiftRightSame(read(words, k), used);
        if (used + bits > int{word_bits})
          code = hn::Or(code, hn::ShiftLeftSame(read(words + row_bytes, k), word_bits - used));
        Vector element = hn::Add(base, hn::ShiftLeftSame(hn::And(code, mask), zeros));
        if constexpr (Deltas) element = above[k] = hn::Add(element, above[k]);
        write<Streams>(element, out, k);
      }
      used += bits;
      if (used < int{word_bits}) continue;
      used -= word_bits;
      ask_for(words, wire::tile_bytes);
      words += row_bytes;
    }
  }

  template <bool Streams>
  static void decode(const u8* payload, const wire::Tile& tile, u8* out) {
    if (tile.plan.method == Method::plain) return copy<Streams>(payload, tile.bytes, out);
    tile.plan.method == Method::deltas ? unpack<true, Streams>(payload, tile, out)
                                       : unpack<false, Streams>(payload, tile, out);
  }
};

// Highway knows the types of <cstdint> alone.
template <class Element>
using RowsOf = Rows<hwy::UnsignedFromSize<sizeof(Element)>>;

void fit_rows(const u8* elements, wire::Tile& tile) {
  wire::with_element(tile.plan.width, [&]<class T>(T) { RowsOf<T>::fit_any(elements, tile, 0); });
}

void encode_rows(const u8* elements, u64 addend, wire::Tile& tile, u8* payload) {
  wire::with_element(tile.plan.width,
                     [&]<class T>(T) { RowsOf<T>::encode(elements, addend, tile, payload); });
}

void decode_rows(const u8* payload, const wire::Tile& tile, u8* elements) {
  wire::with_element(tile.plan.width, [&]<class T>(T) {
    reinterpret_cast<u64>(elements) % row_bytes == 0
        ? RowsOf<T>::template decode<true>(payload, tile, elements)
        : RowsOf<T>::template decode<false>(payload, tile, elements);
  });
}

}  // namespace zipflow::detail::live::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace zipflow::detail::live {

HWY_EXPORT(fit_rows);
HWY_EXPORT(encode_rows);
HWY_EXPORT(decode_rows);

void fit_tile(const u8* elements, wire::Tile& tile) { HWY_DYNAMIC_DISPATCH(fit_rows)(elements, tile); }

void encode_tile(const u8* elements, u64 addend, wire::Tile& tile, u8* payload) {
  HWY_DYNAMIC_DISPATCH(encode_rows)(elements, addend, tile, payload);
}

void decode_tile(const u8* payload, const wire::Tile& tile, u8* elements) {
  HWY_DYNAMIC_DISPATCH(decode_rows)(payload, tile, elements);
}

void publish_stores() { hwy::FlushStream(); }

}  // namespace zipflow::detail::live
#endif
