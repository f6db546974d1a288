// Interleaved rANS: up to 32 states that take turns at one stream of words. See spec.md.
#pragma once

#include "codecs/weights.hpp"

namespace zipflow::detail::rans {

inline constexpr u32 max_precision = 16;
inline constexpr u32 max_lanes = 32;
inline constexpr u32 byte_alphabet = 256;
inline constexpr u32 byte_precision = 12;

struct Model {
  Weights frequencies;  // their sum is 2^precision
  u32 precision = 0;
};

// The least that wastes little on rare symbols, since a smaller table decodes faster.
u32 precision_for(std::span<const u32> counts);
// From 1 to 2^precision counts are not 0.
Model make_model(std::span<const u32> counts, u32 precision);
// For `byte_alphabet` counts.
Model make_byte_model(Counts counts);

class Encoder {
 public:
  explicit Encoder(const Model& model);
  // Appends a stream.
  void encode(std::span<const u16> symbols, u32 lanes, Array<u32>& words) const;
  // Appends a byte stream, with a model from `make_byte_model`.
  void encode_bytes(std::span<const u8> bytes, Array<u32>& words) const;

 private:
  struct Share {
    u32 first_slot;
    u32 frequency;
  };

  std::vector<Share> shares_;
  u32 precision_;
};

// Throws `corrupt` for a damaged model or stream.
class Decoder {
 public:
  explicit Decoder(const Model& model);
  void decode(std::span<const u32> words, u32 lanes, std::span<u32> symbols) const;
  void decode_bytes(std::span<const u32> words, std::span<u8> bytes) const;

 private:
  struct alignas(8) Slot {
    u16 frequency;
    u16 place;  // among its symbol's slots
    u16 symbol;
  };

  std::vector<Slot> slots_;
  u32 precision_;
};

// What BuildRansTable writes on the device.
constexpr u64 device_table_bytes(u64 precision) { return (sizeof(u32) + sizeof(u16)) << precision; }

}  // namespace zipflow::detail::rans
