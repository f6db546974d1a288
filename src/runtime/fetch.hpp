// The chunks that a load reads. The list is quick to make, so copies can start before anything else is known.
#pragma once

#include <map>

#include "runtime/selection.hpp"
#include "runtime/source.hpp"

namespace zipflow::detail {

// The file's shared tables, by index.
using DecodedTables = std::map<u32, Memory>;

struct Fetch {
  ChunkPlace place;
  u32 index = 0;            // of its column, dictionary or shared table
  u32 selected_group = 0;   // its row group's place in the selection
  bool is_tied = false;     // to another chunk by a reference, or lies between two that are
  bool joins_next = false;  // the next one belongs to the same tie
  u64 output_bytes = 0;     // roughly; 0 if it is only there for others to refer to

  const Chunk& chunk() const { return *place.chunk; }
  bool is_table() const { return place.row_group == ChunkPlace::table; }
};

// Shared tables that are not `decoded` already, then each row group's chunks in the order of the file, then
// dictionaries.
std::vector<Fetch> list_fetches(const Footer& footer, const Selection& selection,
                                const DecodedTables& decoded = {});

}  // namespace zipflow::detail
