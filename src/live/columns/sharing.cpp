#include "live/columns/sharing.hpp"

#include "base/stop.hpp"
#include "frames/arrays/passes.hpp"
#include "writer/dictionaries.hpp"

namespace zipflow::detail {
namespace {

constexpr std::size_t first_data_buffer = 2;

ArrayShape survey_whole(const Field& field, const ArrowArray& array);

ArrayShape with_nested(const Field& field, ArrayShape shape) {
  for (std::size_t i = 0; i < field.children.size(); ++i)
    shape.children.push_back(with_nested(field.children[i], survey_child(field, shape, i)));
  for (const Field& values : field.dictionary)
    shape.dictionary.push_back(survey_whole(values, *shape.array->dictionary));
  return shape;
}

ArrayShape survey_whole(const Field& field, const ArrowArray& array) {
  return with_nested(field, survey_rows(field, array, 0, array.length));
}

// Equal values that are laid out differently are left to the merge, which is far slower.
bool have_same_bytes(const Field& field, const ArrayShape& one, const ArrayShape& other) {
  const auto same_buffer = [](const HeldBuffer& a, const HeldBuffer& b) {
    return a.bytes.size() == b.bytes.size() &&
           (a.bytes.data() == b.bytes.data() ||
            std::memcmp(a.bytes.data(), b.bytes.data(), a.bytes.size()) == 0);
  };
  if (one.length != other.length || one.first_bit != other.first_bit ||
      !std::ranges::equal(held_buffers(field.type, one), held_buffers(field.type, other), same_buffer))
    return false;
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    if (!have_same_bytes(field.children[i], one.children[i], other.children[i])) return false;
  }
  return !field.has_dictionary() ||
         have_same_bytes(field.dictionary[0], one.dictionary[0], other.dictionary[0]);
}

// A dictionary, and the first of the neighbouring parts that have it.
struct DictionaryUse {
  ArrayShape values;
  std::size_t first_part;
};

std::vector<DictionaryUse> list_dictionaries(const Field& values, std::span<const ArrayShape> parts) {
  std::vector<DictionaryUse> uses;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const ArrowArray& array = *parts[i].array->dictionary;
    if (i > 0 && ArrayReader(values, array).same_as({values, *parts[i - 1].array->dictionary})) continue;
    ArrayShape shape = survey_whole(values, array);
    if (i == 0 || !have_same_bytes(values, shape, uses.back().values)) uses.push_back({std::move(shape), i});
  }
  return uses;
}

bool have_same_data(const ArrayShape& one, const ArrayShape& other) {
  const void* const* buffers = one.array->buffers + first_data_buffer;
  return one.data_sizes == other.data_sizes &&
         std::equal(buffers, buffers + one.data_sizes.size(), other.array->buffers + first_data_buffer);
}

}  // namespace

SharedEntries share_entries(const Field& field, std::span<const ArrayShape> parts,
                            const std::stop_token& stop) {
  const std::vector<DictionaryUse> uses = list_dictionaries(field.dictionary[0], parts);
  SharedEntries shared;
  if (uses.size() <= 1) {
    for (const DictionaryUse& use : uses) shared.values.push_back(use.values);
    shared.renumberings.resize(parts.size());
    return shared;
  }

  Field alone = field;
  finish_array_schema(alone);  // numbers its dictionaries from zero
  const Field& values = alone.dictionary[0];
  Dictionaries dictionaries(alone);
  Compressor checker(Device::cpu(), nullptr, 1);
  for (std::size_t i = 0; i < uses.size(); ++i) {
    throw_if_stopped(stop);
    const ArrayShape& shape = uses[i].values;
    require_good_entries(checker, values, shape);  // a merge follows them
    const Dictionaries::Merged merged =
        dictionaries.merge_dictionary({alone, *parts[uses[i].first_part].array});
    for (const Rows& rows : merged.added)
      shared.values.push_back(survey_rows(values, *shape.array, rows.begin, rows.size()));
    shared.renumberings.resize(i + 1 < uses.size() ? uses[i + 1].first_part : parts.size(),
                               unless_identity(merged.remap));
  }
  return shared;
}

SharedViewData share_view_data(const Type& type, std::span<const ArrayShape> parts) {
  SharedViewData shared;
  std::unordered_map<const u8*, u32> numbers;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0 && have_same_data(parts[i], parts[i - 1])) {
      shared.renumberings.push_back(shared.renumberings.back());
      continue;
    }
    const std::vector<HeldBuffer> held = held_buffers(type, parts[i]);
    const auto renumbering = std::make_shared<Array<u32>>();
    for (const HeldBuffer& data : std::span(held).subspan(first_data_buffer)) {
      const auto [found, is_new] = numbers.emplace(data.bytes.data(), shared.buffers.size());
      if (is_new) shared.buffers.push_back(data);
      // A producer may have written more to it since an earlier batch.
      if (data.bytes.size() > shared.buffers[found->second].bytes.size())
        shared.buffers[found->second] = data;
      renumbering->push_back(found->second);
    }
    shared.renumberings.push_back(unless_identity(renumbering));
  }
  return shared;
}

}  // namespace zipflow::detail
