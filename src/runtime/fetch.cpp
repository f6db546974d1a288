#include "runtime/fetch.hpp"

namespace zipflow::detail {
namespace {

// Strings are counted by their stored size, which spares a look at their plans.
Fetch fetch_of(const ChunkPlace& place, u32 index) {
  constexpr u64 usual_ratio = 4;
  const u64 width = place.column == nullptr ? sizeof(u64) : place.column->type.width;
  return {.place = place,
          .index = index,
          .output_bytes = std::max(place.chunk->array.length * width, usual_ratio * place.chunk->size)};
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

class RowGroupLister {
 public:
  RowGroupLister(const Footer& footer, std::span<const u32> chosen)
      : needs_table(footer.tables.size()),
        footer_(footer),
        chosen_(chosen),
        marks_(footer.schema.children.size()) {}

  void list(u32 index, u32 selected_group, std::vector<Fetch>& fetches) {
    const RowGroup& group = footer_.row_groups[index];
    low_ = marks_.size();
    high_ = 0;
    for (const u32 column : chosen_) {
      tie(column, column);
      marks_[column].is_chosen = true;
      for (const u32 input : group.columns[column].needs) {
        if (input < first_table_input) tie(input, column);
        if (input >= first_table_input) needs_table[input - first_table_input] = true;
      }
    }
    for (u32 column = low_, end = 0; column <= high_; ++column) {
      const Mark mark = std::exchange(marks_[column], {});
      if (mark.end == 0) continue;
      Fetch& fetch = fetches.emplace_back(
          fetch_of({&group.columns[column], &footer_.schema.children[column], index}, column));
      fetch.selected_group = selected_group;
      fetch.joins_next = std::max(end, mark.end) > column + 1;
      fetch.is_tied = fetch.joins_next || end > column;
      if (!mark.is_chosen) fetch.output_bytes = 0;
      end = std::max(end, mark.end);
    }
  }

  std::vector<bool> needs_table;

 private:
  struct Mark {
    u32 end = 0;  // one past the last column that it is tied to; 0 if it is not fetched
    bool is_chosen = false;
  };

  void tie(u32 first, u32 last) {
    if (last < first) std::swap(first, last);
    for (const u32 column : {first, last}) marks_[column].end = std::max(marks_[column].end, last + 1);
    low_ = std::min(low_, first);
    high_ = std::max(high_, last);
  }

  const Footer& footer_;
  std::span<const u32> chosen_;
  std::vector<Mark> marks_;
  u32 low_ = 0;
  u32 high_ = 0;
};

}  // namespace

std::vector<Fetch> list_fetches(const Footer& footer, const Selection& selection,
                                const DecodedTables& decoded) {
  const std::vector<Field>& columns = footer.schema.children;
  std::vector<u32> chosen = selection.columns;
  std::ranges::sort(chosen);
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  std::vector<Fetch> fetches;
  fetches.reserve(selection.row_groups.size() * chosen.size() + footer.tables.size());
  RowGroupLister lister(footer, chosen);
  for (u32 k = 0; k < selection.row_groups.size() && !chosen.empty(); ++k)
    lister.list(selection.row_groups[k], k, fetches);
  for (const u32 column : chosen) list_dictionaries(columns[column], columns[column], footer, fetches);

  const std::ptrdiff_t others = std::ssize(fetches);
  for (u32 index = 0; index < footer.tables.size(); ++index) {
    if (lister.needs_table[index] && !decoded.contains(index))
      fetches.push_back(fetch_of({&footer.tables[index].chunk, nullptr, ChunkPlace::table}, index));
  }
  std::rotate(fetches.begin(), fetches.begin() + others, fetches.end());
  return fetches;
}

}  // namespace zipflow::detail
