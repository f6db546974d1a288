#include "ir/graph.hpp"

namespace zipflow::detail {

u64 Shape::hash() const {
  u64 sum = argument_count;
  for (const Stage& stage : stages) {
    sum = sum * golden_ratio + reinterpret_cast<u64>(stage.step) + stage.constant +
          static_cast<u64>(stage.lane);
  }
  return sum;
}

u32 Graph::add_arguments(std::initializer_list<Argument> arguments) {
  const u32 first = shape_.argument_count;
  arguments_.insert(arguments_.end(), arguments);
  shape_.argument_count = arguments_.size();
  return first;
}

DomainId Graph::whole_tiles(u64 count) {
  shape_.domains.push_back({no_id, add_arguments({count})});
  return shape_.domains.size() - 1;
}

DomainId Graph::groups_of(DomainId parent, u64 count, Argument starts) {
  shape_.domains.push_back({parent, add_arguments({count, starts})});
  return shape_.domains.size() - 1;
}

StageId Graph::add(Stage stage, std::initializer_list<Argument> arguments,
                   std::initializer_list<StageId> inputs) {
  stage.first_argument = add_arguments(arguments);
  stage.argument_count = arguments.size();
  std::ranges::copy(inputs, stage.inputs.begin());
  shape_.stages.push_back(stage);
  return shape_.stages.size() - 1;
}

Argument Graph::scratch(u64 bytes) {
  Argument address(scratch_bytes_);
  address.base = Argument::Base::scratch;
  scratch_bytes_ += align_up(bytes, buffer_alignment);
  return address;
}

void Graph::clear(u64 kept_scratch) {
  shape_.domains.clear();
  shape_.stages.clear();
  shape_.argument_count = 0;
  arguments_.clear();
  lowered_plans.reset();
  scratch_bytes_ = kept_scratch;
}

}  // namespace zipflow::detail
