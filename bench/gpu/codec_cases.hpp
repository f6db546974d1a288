// The cases of the `codecs` suite, which are known with no GPU.
#pragma once

#include <array>
#include <cstdint>

#include "settings.hpp"
#include "zipflow/codecs.hpp"

namespace zipflow::bench {

struct BenchedCodec {
  std::string_view name;
  zipflow::Codec id;
  std::string_view peer;                   // nvCOMP's codec
  bool peer_reads_it = true;               // or else each decodes its own streams
  std::size_t most_peer_bytes = SIZE_MAX;  // of a chunk that nvCOMP may encode
};

inline constexpr std::array<BenchedCodec, 8> benched_codecs{
    {{"lz4", zipflow::Codec::lz4_block, "lz4"},
     {"snappy", zipflow::Codec::snappy_raw, "snappy"},
     {"snappy-framed", zipflow::Codec::snappy_framed, "snappy", false},
     {"deflate", zipflow::Codec::deflate, "deflate", true, 65536},
     {"gzip", zipflow::Codec::gzip, "gzip"},
     {"zstd", zipflow::Codec::zstd, "zstd"},
     {"rans", zipflow::Codec::rans, "ans", false},
     {"huffman", zipflow::Codec::huffman, "ans", false}}};

struct BatchShape {
  std::string_view suffix;
  std::size_t least_bytes;
  std::size_t most_bytes;
};

inline constexpr std::array<BatchShape, 4> batch_shapes{
    {{"", 65536, 65536}, {"/4KiB", 4096, 4096}, {"/1MiB", 1048576, 1048576}, {"/ragged", 256, 262144}}};

inline constexpr std::array<std::string_view, 3> codec_data{"text", "source", "skewed"};

inline std::string codec_case(std::string_view codec, std::string_view direction, std::string_view data,
                              const BatchShape& shape) {
  return std::string(codec).append("/").append(direction).append("/").append(data).append(shape.suffix);
}

// The case of that name, or else those that go on from it.
inline Names codec_cases_named(const std::string& name) {
  Names cases;
  for (const std::string_view data : codec_data) {
    cases.push_back(codec_case("table-rans", "decode", data, batch_shapes[0]));
    for (const BenchedCodec& codec : benched_codecs) {
      for (const BatchShape& shape : batch_shapes) {
        for (const char* direction : {"encode", "decode"})
          cases.push_back(codec_case(codec.name, direction, data, shape));
      }
    }
  }
  if (contains(cases, name)) return {name};
  std::erase_if(cases, [&](const std::string& each) { return !each.starts_with(name + "/"); });
  return cases;
}

}  // namespace zipflow::bench
