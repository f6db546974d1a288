// A plug-in as the library holds it, and the layout of its plans. spec.md has the bytes.
#pragma once

#include "encodings/plugin/interface.hpp"
#include "encodings/plugin/plugin.hpp"

namespace zipflow::detail::plugins {

inline constexpr u32 longest_name = 32;
// A serial decoder gets chunks of this many values, so that 16 threads share a tile.
inline constexpr u32 serial_chunk_values = 128;

// Of codes that an encoder may write to a stream. A tile's then still count in 16 bits.
constexpr u32 room_for(u32 values) { return 16 * values + 64; }

enum { chunk_values_parameter, fingerprint_parameter, name_parameter };
inline constexpr u32 parameter_count = name_parameter + longest_name / sizeof(u64);
enum { starts_buffer, ends_buffer, settings_buffer, buffer_count };

// Never moved, since its steps point into it.
struct Loaded : plugin::Description {
  explicit Loaded(const plugin::Description& description);
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;

  // Only a single stream can have more codes than values, since it is not decoded with the tile.
  Child::Tiling tiling() const {
    if (!counts_codes) return Child::rows;
    return stream_count == 1 ? Child::table : Child::groups;
  }
  bool is_wide(u32 stream) const { return streams[stream].bytes == sizeof(u64); }
  bool decode_chunk(u64 chunk_values, const plugin::Chunk& chunk) const {
    return (chunk_values == tile_size ? decode : decode_serially)(chunk);
  }

  std::array<u64, longest_name / sizeof(u64)> name_words{};
  std::string definition;
  std::array<std::string, 2> step_names;
  Step own_step;
  Step serial_step;
};

// Its texts and functions must last as long as the process.
void add(const plugin::Description& description);
const Loaded& loaded_for(const Plan& plan);
Encoding make_encoding(const Loaded& loaded);

template <class T>
Plan encode(const Loaded& loaded, const Numbers<T>& input, ChildEncoder& children);

}  // namespace zipflow::detail::plugins
