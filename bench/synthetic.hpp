// Seeded data for the `codecs`, `encodings` and `spill` suites.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "host.hpp"

namespace zipflow::bench {

// Numbers of one distribution, and the plans that are worth timing on them.
struct Distribution {
  std::string_view name;
  unsigned width;
  std::uint64_t (*draw)(std::uint64_t noise);
  std::vector<std::string> plans;
  std::uint64_t step = 0;     // added for each value before
  std::uint64_t divisor = 1;  // of the sum, which makes runs

  HostBuffer values(std::size_t count) const;
};

std::span<const Distribution> distributions();
const Distribution& distribution(std::string_view name);

// The files under a folder, end to end and over again, until they fill `size` bytes.
HostBuffer repeat_files(const std::filesystem::path& folder, std::size_t size);
HostBuffer read_file(const std::filesystem::path& path);

// What a code that knows only how common each byte is needs, at least.
double order_0_bytes(Bytes bytes);

}  // namespace zipflow::bench
