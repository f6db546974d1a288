#include "scan/language/program.hpp"

#include <set>

#include "scan/operations/numbers.cuh"

namespace zipflow::detail::scans {

std::vector<NodeId> Program::needed_by(std::span<const NodeId> roots,
                                       const std::function<bool(NodeId)>& is_given) const {
  std::set<NodeId> found;
  for (std::vector<NodeId> open(roots.begin(), roots.end()); !open.empty();) {
    const NodeId id = open.back();
    open.pop_back();
    if (found.insert(id).second && !(is_given && is_given(id)))
      std::ranges::copy(nodes[id].operands(), std::back_inserter(open));
  }
  return {found.begin(), found.end()};
}

void Program::fail_with(u32 fault) const {
  if (fault == simt::too_many_digits)
    fail(ErrorCode::unsupported, "overflow: a decimal has more than {} digits", simt::most_digits);
  if (fault == simt::too_much_text)
    fail(ErrorCode::unsupported, "a few thousand rows hold over 2 GiB of text");
  fail_at(calls.at(fault - simt::overflow), ErrorCode::unsupported,
          "overflow: a result does not fit its type");
}

}  // namespace zipflow::detail::scans
