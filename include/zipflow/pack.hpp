// Writing a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "zipflow/arrow_c.h"

namespace zipflow {

struct PackProgress {
  std::uint64_t rows = 0;
  std::uint64_t stored_bytes = 0;
};

// Where loads will take the packed bytes from. The faster that is, the fewer bytes a slow decoder may save.
enum class Target {
  pcie,       // host memory, over PCIe
  fast_link,  // host memory, over a link such as NVLink-C2C
  resident,   // the GPU's own memory
};

// Of one machine, as `measured_speeds` gives them.
struct GpuSpeeds {
  double link_bytes_per_second = 0;  // from pinned host memory
  double decode_factor = 0;          // how many times faster its GPU decodes than the fixed targets assume
};

struct PackOptions {
  // 0 uses every core. The output is the same at any count.
  unsigned threads = 0;
  // A row group ends earlier once it holds 128 MiB of values.
  std::uint64_t row_group_rows = 524288;
  // Forced plans by column name, or by dotted path for a nested field: {"x", "rle(delta, bitpack)"}.
  // The planner picks whatever children a plan leaves out.
  std::map<std::string, std::string> plans;
  Target target = Target::pcie;
  // Prices plans for that machine, in place of the target's fixed figures.
  std::optional<GpuSpeeds> speeds;
  // No column is stored in terms of another, unless a forced plan says so.
  bool independent = false;
  // The sets of columns that loads and scans will read together, by name. A column is then stored in terms of
  // another only where these reads gain more than they lose by fetching it too. Empty: all are read together.
  std::vector<std::vector<std::string>> read_together;
  bool overwrite = false;
  // Called on the calling thread after each row group. Throwing from it cancels the pack.
  std::function<void(const PackProgress&)> progress;
};

// Packs a stream of record batches into a .zf file, which appears whole or not at all. Memory does not grow
// with the number of rows. The stream is released in every case.
PackProgress pack(ArrowArrayStream* input, const std::filesystem::path& path,
                  const PackOptions& options = {});

// The same bytes, in memory.
std::vector<std::byte> pack_to_memory(ArrowArrayStream* input, const PackOptions& options = {});

}  // namespace zipflow
