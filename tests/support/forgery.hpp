// A file taken apart, to be changed and put together with the right checksums.
#pragma once

#include "base/checksum.hpp"
#include "format/container.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {

class Forgery {
 public:
  explicit Forgery(const Packed& packed)
      : footer(read_container(packed.size(), [&](u64 offset, std::span<u8> out) {
          std::memcpy(out.data(), &packed[offset], out.size());
        })) {
    const auto* first = reinterpret_cast<const u8*>(packed.data());
    const u64 footer_end = packed.size() - trailer_size;
    body.assign(first, first + footer_end - load_at<u64>(first + footer_end));
  }

  Chunk& chunk(u64 column) { return footer.row_groups[0].columns[column]; }

  std::vector<Plan*> nodes(u64 column) {
    std::vector<Plan*> found;
    for_each_plan(chunk(column).array, [&](Plan& root) { found.push_back(&root); });
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (Plan& child : found[i]->children) found.push_back(&child);
    }
    return found;
  }

  Packed seal() {
    const auto mend = [&](Chunk& any) { any.checksum = checksum({body.data() + any.offset, any.size}); };
    std::ranges::for_each(footer.row_groups[0].columns, mend);
    std::ranges::for_each(footer.tables, mend, &TableChunk::chunk);
    const Bytes ending = write_ending(footer);
    Packed packed(body.size() + ending.size());
    std::memcpy(packed.data(), body.data(), body.size());
    std::memcpy(&packed[body.size()], ending.data(), ending.size());
    return packed;
  }

  Footer footer;
  Block body;
};

}  // namespace zipflow::testing
