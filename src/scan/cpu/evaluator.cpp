#include "scan/cpu/evaluator.hpp"

#include <numeric>

namespace zipflow::detail::scans {

TileRows first_rows(u32 count) {
  static constexpr auto all = [] {
    std::array<u16, tile_size> rows{};
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }();
  return {all.data(), count};
}

void Evaluator::look_at(Tile tile, TileRows rows) {
  tile_ = tile;
  rows_ = rows;
  ++look_;
}

const Vector& Evaluator::value(NodeId id) {
  const Node& node = program_.nodes[id];
  Slot& slot = slots_[id];
  if (std::exchange(slot.look, look_) == look_) return slot.values;
  if (node.kind == Node::Kind::constant) {
    slot.values.assign(node.form, constants_[node.index]);
  } else if (node.kind == Node::Kind::read) {
    source_.read(program_.reads[node.index], tile_, rows_, slot.values);
  } else if (!node.tests_entries() || !source_.recall(id, tile_, rows_, slot.values)) {
    Operands operands{};
    for (std::size_t k = 0; k < node.operands().size(); ++k) operands[k] = &value(node.operands()[k]);
    node.operation->run(node.index, operands, rows_.size(), slot.values);
  }
  return slot.values;
}

TileRows Evaluator::filter(Tile tile, std::span<const NodeId> conditions) {
  std::array<u16, tile_size> faults{};
  look_at(tile, first_rows(tile.count));
  for (const NodeId condition : conditions) {
    const Vector::View<bool> verdicts = value(condition).view<bool>();
    u32 count = 0;
    for (u32 i = 0; i < rows_.size(); ++i) {
      const Value<bool> verdict = verdicts[i];
      kept_[count] = rows_[i];
      faults[count] = std::max<u16>(faults[i], verdict.state);
      count += simt::rejects(verdict) ? 0 : 1;
    }
    if (count == 0) return {};
    if (count < rows_.size()) look_at(tile, {kept_.data(), count});
  }
  require_no_fault(std::ranges::max(std::span(faults).first(rows_.size())));
  return rows_;
}

u64 Evaluator::working_bytes(const Program& program, std::span<const NodeId> roots, u64 rows) {
  u64 bytes = 0;
  for (const NodeId id : program.needed_by(roots)) {
    const Node& node = program.nodes[id];
    if (node.kind != Node::Kind::constant)
      bytes += sizeof(u16) + with_type(node.form, [](auto value) { return sizeof value; });
  }
  return bytes * std::min<u64>(rows, tile_size);
}

}  // namespace zipflow::detail::scans
