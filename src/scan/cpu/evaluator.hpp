// Runs a program on the CPU, an operation at a time over some rows of a tile.
#pragma once

#include <unordered_map>

#include "format/plan.hpp"
#include "scan/language/program.hpp"

namespace zipflow::detail::scans {

// Places within a tile, in order.
using TileRows = std::span<const u16>;

// The first `count` of a tile.
TileRows first_rows(u32 count);

class RowSource {
 public:
  virtual ~RowSource() = default;
  virtual void read(const Read& read, Tile tile, TileRows rows, Vector& out) = 0;
  // Looks a node that tests entries up for each row. False unless its column is a dictionary.
  virtual bool recall(NodeId, Tile, TileRows, Vector&) { return false; }
};

class Evaluator {
 public:
  Evaluator(const Program& program, std::span<const Scalar> constants, RowSource& source)
      : program_(program), constants_(constants), source_(source) {}

  // Values are for these rows until the next call.
  void look_at(Tile tile, TileRows rows);
  const Vector& value(NodeId node);
  // The rows of the tile for which all are true, which it then looks at. They last until the next call.
  TileRows filter(Tile tile, std::span<const NodeId> conditions);

  // At most, to work out these nodes.
  static u64 working_bytes(const Program& program, std::span<const NodeId> roots, u64 rows);

 private:
  struct Slot {
    Vector values;
    u64 look = 0;  // that they are for
  };

  const Program& program_;
  std::span<const Scalar> constants_;
  RowSource& source_;
  std::unordered_map<NodeId, Slot> slots_;
  Tile tile_;
  TileRows rows_;
  u64 look_ = 0;
  std::array<u16, tile_size> kept_;
};

}  // namespace zipflow::detail::scans
