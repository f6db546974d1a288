// A query's expressions with names and types resolved: a graph of operations that both back ends run. The
// literals lie beside it, so queries that differ only in those have the same graph.
#pragma once

#include <functional>

#include "scan/language/tokens.hpp"
#include "scan/operations/operation.hpp"

namespace zipflow::detail::scans {

using NodeId = u32;
inline constexpr u32 none = ~u32{0};

struct Read {
  u32 column = 0;
  Form form = Form::integer;
  // The bits of a float or the indices of a dictionary, and not what they stand for.
  bool as_stored = false;
};

struct Node {
  enum class Kind : u8 { read, constant, call };

  Kind kind = Kind::read;
  Form form = Form::integer;
  bool may_be_null = false;
  u32 index = 0;  // among the program's reads, constants or calls
  const Operation* operation = nullptr;
  std::array<NodeId, most_operands> operand_ids{};
  // The read on which alone it depends, if it is also null wherever that is.
  NodeId sole_read = none;

  std::span<const NodeId> operands() const {
    return {operand_ids.data(), operation == nullptr ? 0 : operation->operand_count};
  }
  // Such a node can be worked out for each entry of a dictionary, in place of each row.
  bool tests_entries() const { return kind == Kind::call && form == Form::boolean && sole_read != none; }
};

struct Program {
  std::vector<Node> nodes;  // each after its operands
  std::vector<Read> reads;
  std::vector<Scalar> constants;
  std::vector<Position> calls;
  // Constants that stand for the caller's keys of that name. A back end fills them in.
  std::vector<std::pair<u32, std::string>> key_sets;
  // It computes some decimal in 64 bits, so a fault may only mean that it needs 128.
  bool is_narrow = false;

  // In order: the roots and all that they need. It does not look below a node for which `is_given` is true.
  std::vector<NodeId> needed_by(std::span<const NodeId> roots,
                                const std::function<bool(NodeId)>& is_given = nullptr) const;
  const Read& read_of(NodeId node) const { return reads[nodes[node].index]; }
  [[noreturn]] void fail_with(u32 fault) const;
};

// Thrown by a back end when a value that was used has a fault.
struct Fault {
  u32 state;
};

inline void require_no_fault(u32 state) {
  if (simt::is_fault(state)) [[unlikely]] {
    throw Fault{state};
  }
}

}  // namespace zipflow::detail::scans
