#include "scan/engine.hpp"

#include <set>

#include "encodings/dict/dict.hpp"
#include "encodings/shared/shared.hpp"

namespace zipflow::detail::scans {

u64 output_bytes(const Field& field, u64 rows, u64 text) {
  return 2 * padded(divide_up(rows, 8)) + padded((rows + 1) * field.type.width) + padded(text);
}

u64 most_text(const Job& job, NodeId output, const Slice& slice) {
  const Program& program = job.program();
  const auto is_no_text = [&](NodeId id) { return program.nodes[id].form != Form::text; };
  u64 columns = 0;
  u64 longest_literal = 0;
  for (const NodeId id : program.needed_by({&output, 1}, is_no_text)) {
    const Node& node = program.nodes[id];
    if (is_no_text(id)) continue;
    if (node.kind == Node::Kind::read) columns += job.input.text_bytes(slice, program.read_of(id).column);
    if (node.kind == Node::Kind::constant)
      longest_literal =
          std::max<u64>(longest_literal, value_of<Text>(program.constants[node.index]).value.size);
  }
  return columns + slice.rows * longest_literal;
}

std::map<u32, std::vector<NodeId>> entry_tests(const BoundQuery& bound) {
  const Program& program = bound.program;
  const auto is_test = [&](NodeId id) { return program.nodes[id].tests_entries(); };
  std::map<u32, std::vector<NodeId>> tests;
  for (const NodeId id : program.needed_by(bound.roots(), is_test)) {
    if (is_test(id)) tests[program.read_of(program.nodes[id].sole_read).column].push_back(id);
  }
  return tests;
}

std::vector<std::pair<u32, const Plan*>> shared_dictionaries(const Job& job, std::span<const Slice> slices,
                                                             std::span<const u32> columns) {
  std::vector<std::pair<u32, const Plan*>> found;
  for (const u32 column : columns) {
    if (!job.field(column).type.holds_strings()) continue;
    std::set<u64> seen;
    for (const Slice& slice : slices) {
      const std::optional<TextDictionary> dictionary =
          text_dictionary(job.input.chunk(slice, column).array.values[0]);
      if (dictionary && is_shared(dictionary->entries) &&
          seen.insert(shared_index(dictionary->entries)).second)
        found.emplace_back(column, &dictionary->entries);
    }
  }
  return found;
}

// Decoded tables that these slices do not need are dropped, so that they do not add up.
std::vector<Fetch> fetches_for(const Job& job, std::span<const Slice> slices, std::span<const u32> columns,
                               DecodedTables& decoded) {
  Selection selection{{}, {columns.begin(), columns.end()}};
  for (const Slice& slice : slices) selection.row_groups.push_back(slice.row_group);
  std::vector<Fetch> fetches = list_fetches(job.input.source()->footer(), selection);
  DecodedTables kept;
  std::erase_if(fetches, [&](const Fetch& fetch) {
    return fetch.is_table() ? kept.insert(decoded.extract(fetch.index)).inserted
                            : !fetch.place.is_in_row_group();
  });
  decoded = std::move(kept);
  return fetches;
}

}  // namespace zipflow::detail::scans
