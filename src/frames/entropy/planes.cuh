// Turns elements into symbols and planes (see spec.md), and back. Whole rounds at an aligned address go eight
// elements to a lane, and any others go a byte at a time.
#pragma once

#include "codecs/rans/byte_model.cuh"
#include "frames/entropy/layout.cuh"
#include "simt/bytes.cuh"

namespace zf::frames {

using rans::Octet;

constexpr u32 lane_elements = sizeof(Octet);
static_assert(round_elements == rans::round_bytes);

// Of each byte of the two words.
ZF_INLINE void exchange_highest_bits(u32& a, u32& b) {
  const u32 differing = (a ^ b) & 0x80808080;
  a ^= differing;
  b ^= differing;
}

// A lane's eight elements. The last plane has their symbols.
template <u32 Width>
struct Planes {
  Octet of[Width];

  ZF_INLINE Octet& symbols() { return of[Width - 1]; }

  ZF_INLINE void read_elements(const u8* raw) {
    if constexpr (Width == 1) of[0] = rans::load_octet(raw);
    ZF_UNROLL
    for (u32 unit = 0; unit != Width / 2; ++unit) {
      const Unit loaded = load(reinterpret_cast<const Unit*>(raw) + unit);
      ZF_UNROLL
      for (u32 k = 0; k < 4; ++k) word(4 * unit + k) = loaded.words[k];
    }
  }

  // The whole warp calls this, with adjacent places.
  ZF_INLINE void write_elements(u8* raw) {
    if constexpr (Width == 1) {
      rans::store_octet(raw, of[0]);
    } else if constexpr (Width == 8) {
      write_in_pairs(reinterpret_cast<Unit*>(raw));
    } else {
      ZF_UNROLL
      for (u32 k = 0; k < Width / 2; ++k) store(reinterpret_cast<Unit*>(raw) + k, unit(k));
    }
  }

  // From elements to planes. Each pass puts the even bytes before the odd ones.
  ZF_INLINE void split() {
    ZF_UNROLL
    for (u32 pass = 1; pass < Width; pass *= 2) {
      Planes was = *this;
      ZF_UNROLL
      for (u32 k = 0; k < Width; ++k) {
        word(k) = pick_bytes(was.word(2 * k), was.word(2 * k + 1), 0x6420);
        word(Width + k) = pick_bytes(was.word(2 * k), was.word(2 * k + 1), 0x7531);
      }
    }
    exchange_signs();
  }

  ZF_INLINE void merge() {
    exchange_signs();
    ZF_UNROLL
    for (u32 pass = 1; pass < Width; pass *= 2) {
      Planes was = *this;
      ZF_UNROLL
      for (u32 k = 0; k < Width; ++k) {
        word(2 * k) = pick_bytes(was.word(k), was.word(Width + k), 0x5140);
        word(2 * k + 1) = pick_bytes(was.word(k), was.word(Width + k), 0x7362);
      }
    }
  }

 private:
  ZF_INLINE u32& word(u32 index) { return of[index / 2].words[index % 2]; }

  ZF_INLINE Unit unit(u32 k) { return {{word(4 * k), word(4 * k + 1), word(4 * k + 2), word(4 * k + 3)}}; }

  // Neighbouring lanes trade units, so that each store fills whole sectors of 32 bytes.
  ZF_INLINE void write_in_pairs(Unit* own) {
    constexpr u32 units = Width / 2;
    const bool odd = lane_index() % 2 != 0;
    Unit* target = odd ? own - units + 1 : own;
    ZF_UNROLL
    for (u32 first = 0; first < units; first += 2) {
      ZF_UNROLL
      for (u32 k = 4 * first; k < 4 * first + 4; ++k) {
        const u32 traded = shuffle(odd ? word(k) : word(k + 4), lane_index() ^ 1);
        word(k) = odd ? traded : word(k);
        word(k + 4) = odd ? word(k + 4) : traded;
      }
      store(target + first, unit(first));
      store(target + units + first, unit(first + 1));
    }
  }

  ZF_INLINE void exchange_signs() {
    if constexpr (Width > 1) {
      exchange_highest_bits(of[Width - 1].words[0], of[Width - 2].words[0]);
      exchange_highest_bits(of[Width - 1].words[1], of[Width - 2].words[1]);
    }
  }
};

// The part of a segment that one stream has the symbols of. Encoders and decoders differ in what is const.
template <class Raw, class Stored>
struct StreamSpan {
  Raw* raw;
  Stored* planes;
  u32 plane_bytes;  // from one plane to the next
  u32 width;
  u32 count;   // of elements
  u32 padded;  // the same, with the padding

  ZF_INLINE StreamSpan(Raw* segment, u32 bytes, Stored* frame, const EntropyTables& tables, u32 width,
                       u32 stream)
      : raw(segment + stream * stream_elements * width),
        planes(frame + tables.planes + stream * stream_elements),
        plane_bytes(tables.elements),
        width(width),
        count(lesser(bytes / width - stream * stream_elements, stream_elements)),
        padded(lesser(tables.elements - stream * stream_elements, stream_elements)) {}

  // How many of the elements can go eight to a lane, in pieces of this many.
  ZF_INLINE u32 whole(u32 piece) const {
    return misalignment(raw, width == 1 ? sizeof(Octet) : unit_bytes) == 0 ? count - count % piece : 0;
  }
  ZF_INLINE Stored* in_plane(u32 plane, u32 element) const {
    return planes + (plane * plane_bytes + element);
  }
};

template <u32 Width>
struct FixedWidth {
  static constexpr u32 value = Width;
};

template <class Action>
ZF_INLINE void with_fixed_width(u32 width, const Action& action) {
  if (width == 1)
    action(FixedWidth<1>{});
  else if (width == 2)
    action(FixedWidth<2>{});
  else if (width == 4)
    action(FixedWidth<4>{});
  else
    action(FixedWidth<8>{});
}

}  // namespace zf::frames
