#include "runtime/fetch.hpp"

#include <set>

namespace zipflow::detail {
namespace {

// Strings are counted by their stored size, which spares a look at their plans.
Fetch fetch_of(const ChunkPlace& place, u32 index) {
  constexpr u64 usual_ratio = 4;
  const u64 width = place.column == nullptr ? sizeof(u64) : place.column->type.width;
  return {place, index, false, std::max(place.chunk->array.length * width, usual_ratio * place.chunk->size)};
}

void list_dictionaries(const Field& field, const Field& column, const Footer& footer,
                       std::vector<Fetch>& fetches) {
  for (const Field& child : field.children) list_dictionaries(child, column, footer, fetches);
  for (const Field& values : field.dictionary) {
    list_dictionaries(values, column, footer, fetches);
    fetches.push_back(
        fetch_of({&footer.dictionaries[field.dictionary_index], &column}, field.dictionary_index));
  }
}

}  // namespace

std::vector<Fetch> list_fetches(const Footer& footer, const Selection& selection,
                                const DecodedTables& decoded) {
  const std::vector<Field>& columns = footer.schema.children;
  const std::set<u32> distinct(selection.columns.begin(), selection.columns.end());
  const std::vector<u32> chosen(distinct.begin(), distinct.end());
  std::vector<bool> needs_table(footer.tables.size());
  std::vector<Fetch> fetches;
  fetches.reserve(selection.row_groups.size() * chosen.size() + footer.tables.size());

  // For each column that is fetched: the last one that a reference ties it to.
  std::vector<std::pair<u32, u32>> ties;
  for (const u32 index : selection.row_groups) {
    const RowGroup& group = footer.row_groups[index];
    ties.clear();
    for (const u32 column : chosen) {
      ties.emplace_back(column, column);
      for (const u32 input : group.columns[column].needs) {
        if (input >= first_table_input) {
          needs_table[input - first_table_input] = true;
          continue;
        }
        ties.emplace_back(input, input);
        ties.emplace_back(std::min(input, column), std::max(input, column));
      }
    }
    std::ranges::sort(ties);
    for (u32 k = 0, reach = 0; k < ties.size(); ++k) {
      const u32 column = ties[k].first;
      reach = std::max(reach, ties[k].second);
      if (k + 1 < ties.size() && ties[k + 1].first == column) continue;
      Fetch& fetch =
          fetches.emplace_back(fetch_of({&group.columns[column], &columns[column], index}, column));
      fetch.joins_next = reach > column;
      if (!std::ranges::binary_search(chosen, column)) fetch.output_bytes = 0;
    }
  }
  for (const u32 column : chosen) list_dictionaries(columns[column], columns[column], footer, fetches);

  const std::ptrdiff_t others = std::ssize(fetches);
  for (u32 index = 0; index < footer.tables.size(); ++index) {
    if (needs_table[index] && !decoded.contains(index))
      fetches.push_back(fetch_of({&footer.tables[index].chunk, nullptr, ChunkPlace::table}, index));
  }
  std::rotate(fetches.begin(), fetches.begin() + others, fetches.end());
  return fetches;
}

}  // namespace zipflow::detail
