// Reads the values at any places of an array in host memory.
#pragma once

#include <map>

#include "scan/cpu/evaluator.hpp"
#include "scan/engine.hpp"

namespace zipflow::detail::scans {

// Where some rows lie in an array. The place of a null means nothing.
struct Places {
  u32 count = 0;
  std::array<u64, tile_size> indices;
  std::array<u8, tile_size> states;

  void assign(u64 first, TileRows rows);
  void mark_nulls(const FlatArray& array);
};

// `type` says what the array's words mean. It may be narrower than they are.
void read_values(const ScanInput& input, const FlatArray& array, const Type& type, Form form,
                 const Places& places, Vector& out);

// A column's entries, with the conditions on it worked out for each.
struct Entries {
  Entries(const Job& job, std::span<const Scalar> constants, std::span<const NodeId> tests, FlatArray values);

  FlatArray array;
  std::map<NodeId, Array<u32>> verdicts;
  Claim claim;
};

}  // namespace zipflow::detail::scans
