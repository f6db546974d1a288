// Lowers one formula over one slice after another, with the decoders of its columns fused into it.
//
// Two things undo that for a column, whose words then pass through scratch memory: its decoder does not fit
// the kernel's shared memory, or the slices' plans vary so much that they would need too many kernels.
#pragma once

#include <set>

#include "scan/gpu/resident.hpp"

namespace zipflow::detail::scans {

class Fuser {
 public:
  using Write = std::function<Formula(const EntryTests& recalled)>;

  // The formula needs `roots`, and `sink` is the largest step that will consume it.
  Fuser(Resident& resident, std::span<const NodeId> roots, const Step& sink, Write write);

  struct Lowered {
    DomainId domain;
    StageId formula;
  };

  // Into a graph with no stages.
  Lowered lower(const Slice& slice, Graph& graph);

 private:
  const Formula& formula_for(const Slice& slice);

  Resident& resident_;
  Write write_;
  u32 room_;
  std::vector<u32> tested_columns_;
  std::map<std::vector<u32>, Formula> formulas_;  // by those of them that are dictionaries
  std::set<u32> unfused_columns_;
  std::set<u64> kernels_;  // as hashes
};

}  // namespace zipflow::detail::scans
