#include "writer/dictionaries.hpp"

#include <numeric>

namespace zipflow::detail {
namespace {

std::string key_of(const Column& column, u64 row) {
  std::string key;
  column.append_key(row, key);
  return key;
}

}  // namespace

Dictionaries::Dictionaries(const Field& schema) {
  for (const Field* values : dictionary_fields(schema)) dictionaries_.push_back({Column(*values)});
  remaps_.resize(dictionaries_.size());
}

Remaps Dictionaries::merge(const Field& schema, const std::shared_ptr<const ArrowArray>& batch) {
  if (dictionaries_.empty()) return {};
  for (std::size_t i = 0; i < schema.children.size(); ++i) {
    const ArrayReader before = ArrayReader(schema, previous_ ? *previous_ : *batch).child(i);
    in_column(schema.children[i].name,
              [&] { merge_within(ArrayReader(schema, *batch).child(i), previous_ ? &before : nullptr); });
  }
  previous_ = batch;
  return remaps_;
}

void Dictionaries::merge_within(const ArrayReader& array, const ArrayReader* previous) {
  const Field& field = array.field();
  const ArrayReader& earlier = previous != nullptr ? *previous : array;
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    const ArrayReader before = earlier.child(i);
    merge_within(array.child(i), previous != nullptr ? &before : nullptr);
  }
  if (!field.has_dictionary() || (previous != nullptr && array.dictionary().same_as(earlier.dictionary())))
    return;
  remaps_[field.dictionary_index] = merge_dictionary(array).remap;
}

Dictionaries::Merged Dictionaries::merge_dictionary(const ArrayReader& indices) {
  merge_within(indices.dictionary(), nullptr);
  return merge_values(indices.field(), indices.dictionary());
}

Dictionaries::Merged Dictionaries::merge_values(const Field& field, const ArrayReader& values) {
  Dictionary& table = dictionaries_[field.dictionary_index];
  const Rows all{0, values.length()};
  auto remap = std::make_shared<Array<u32>>(all.size());
  if (table.values.length() == 0) {
    table.values.append(values, all, remaps_);
    std::iota(remap->begin(), remap->end(), 0);
    return {remap, {all}};
  }

  for (; table.indexed < table.values.length(); ++table.indexed) {
    table.positions.emplace(key_of(table.values, table.indexed), table.indexed);
  }
  std::vector<Rows> added;
  Column incoming(values.field());
  incoming.append(values, all, remaps_);
  for (u64 entry = 0; entry < all.size(); ++entry) {
    const std::string key = key_of(incoming, entry);
    const auto [found, is_new] = table.positions.emplace(key, table.values.length());
    if (found->second >= field.most_entries() && entry < field.most_entries()) {
      fail(ErrorCode::unsupported,
           "the batches' dictionaries together hold more than the {} values that its indices can number; "
           "widen the indices",
           field.most_entries());
    }
    if (is_new) {
      table.values.append(values, {entry, entry + 1}, remaps_);
      if (added.empty() || added.back().end != entry) added.push_back({entry, entry});
      ++added.back().end;
    }
    // An entry that is where it was keeps its index, even if it repeats an earlier one.
    const bool unmoved =
        found->second != entry && entry < table.values.length() && key == key_of(table.values, entry);
    (*remap)[entry] = unmoved ? entry : found->second;
  }
  table.indexed = table.values.length();
  if ((field.flags & ARROW_FLAG_DICTIONARY_ORDERED) != 0 && !std::is_sorted(remap->begin(), remap->end())) {
    fail(ErrorCode::unsupported, "the batches' ordered dictionaries disagree on the order; unify them first");
  }
  return {remap, std::move(added)};
}

std::vector<Column> Dictionaries::finish() && {
  std::vector<Column> columns;
  columns.reserve(dictionaries_.size());
  for (Dictionary& dictionary : dictionaries_) columns.push_back(std::move(dictionary.values));
  return columns;
}

}  // namespace zipflow::detail
