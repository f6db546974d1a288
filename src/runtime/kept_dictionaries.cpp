#include "runtime/kept_dictionaries.hpp"

namespace zipflow::detail {
namespace {

template <class AnyOutputArray, class Visit>
void for_each_coded_array(const Field& field, AnyOutputArray& array, const Visit& visit) {
  if (field.has_dictionary()) visit(array);
  for (std::size_t i = 0; i < field.children.size(); ++i)
    for_each_coded_array(field.children[i], array.children[i], visit);
}

}  // namespace

void KeptDictionaries::spare(std::vector<Fetch>& fetches) const {
  if (outermost_.empty()) return;
  std::erase_if(fetches, [](const Fetch& fetch) { return fetch.place.row_group == ChunkPlace::dictionary; });
}

void KeptDictionaries::lend(Work& work) const {
  if (outermost_.empty()) return;
  auto next = outermost_.begin();
  for_each_coded_array(work.schema, work.output, [&](OutputArray& array) {
    for_each_buffer(array.dictionary.emplace_back(*next++), [&](const OutputBuffer& buffer) {
      if (buffer.memory) work.allocated_bytes += padded(buffer.size);
    });
  });
}

void KeptDictionaries::keep(const Work& work) {
  if (!outermost_.empty()) return;
  for_each_coded_array(work.schema, work.output,
                       [&](const OutputArray& array) { outermost_.push_back(array.dictionary[0]); });
}

}  // namespace zipflow::detail
