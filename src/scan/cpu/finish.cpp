#include "scan/cpu/finish.hpp"

#include "scan/cpu/column_writer.hpp"
#include "scan/cpu/evaluator.hpp"
#include "scan/key_sets.hpp"

namespace zipflow::detail::scans {
namespace {

// A row for each group: its keys, and then its aggregates.
class GroupSource final : public RowSource {
 public:
  GroupSource(const BoundQuery& bound, const Groups& groups) : bound_(bound) {
    for (const auto& group : groups) groups_.push_back(&group);
  }

  void read(const Read& read, Tile tile, TileRows rows, Vector& out) override {
    std::vector<Scalar>& column = columns_[read.column];
    column.clear();
    for (const u16 row : rows) {
      const auto& [keys, group] = *groups_[tile.start + row];
      column.push_back(read.column < keys.size() ? keys[read.column]
                                                 : aggregate_of(*bound_.aggregation, bound_.program,
                                                                read.column - keys.size(), group));
    }
    with_type(read.form, [&]<class T>(T) {
      const Vector::View<T> values = out.reset<T>(rows.size());
      for (u32 i = 0; i < rows.size(); ++i) values.set(i, value_of<T>(column[i]));
    });
  }

 private:
  const BoundQuery& bound_;
  std::vector<const Groups::value_type*> groups_;
  std::map<u32, std::vector<Scalar>> columns_;  // which text points into
};

}  // namespace

OutputArray finish_groups(const Job& job, Groups groups, Field& schema) {
  const BoundQuery& bound = job.bound;
  const Program& program = bound.aggregation->finish;
  if (bound.aggregation->keys.empty()) groups.try_emplace({}, *bound.aggregation);
  GroupSource source(bound, groups);
  std::vector<Memory> key_memory;
  const std::vector<Scalar> constants = constants_on_host(program, job, key_memory);
  Evaluator evaluator(program, constants, source);
  OutputArray table{.length = groups.size(), .buffers = {{}}};
  std::vector<Claim> claims;
  ThreadPool one_thread(1);
  for (std::size_t k = 0; k < bound.outputs.size(); ++k) {
    ColumnWriter writer(schema.children[k].type, program.nodes[bound.outputs[k]].form);
    for (u32 index = 0; index < tile_count(groups.size()); ++index) {
      const Tile tile = tile_at(index, groups.size());
      evaluator.look_at(tile, first_rows(tile.count));
      try {
        writer.append(evaluator.value(bound.outputs[k]), tile.count, job.budget);
      } catch (const Fault& fault) {
        program.fail_with(fault.state);
      }
    }
    table.children.push_back(
        ColumnWriter::join(schema.children[k], {&writer, 1}, job.budget, claims, one_thread));
  }
  return table;
}

}  // namespace zipflow::detail::scans
