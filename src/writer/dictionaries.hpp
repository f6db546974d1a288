// One dictionary for each dictionary-typed field, for the whole table, so that any row groups load as one
// array. The first batch's dictionary is kept as it is. Later ones append the values that are new.
#pragma once

#include <unordered_map>

#include "writer/column.hpp"

namespace zipflow::detail {

class Dictionaries {
 public:
  struct Merged {
    std::shared_ptr<const Array<u32>> remap;  // where each entry went
    std::vector<Rows> added;                  // those that were appended, in order
  };

  explicit Dictionaries(const Field& schema);

  // Takes in a batch's dictionaries, and says where their entries went.
  Remaps merge(const Field& schema, const std::shared_ptr<const ArrowArray>& batch);
  // Takes in the dictionary of one array of indices, and those within its values.
  Merged merge_dictionary(const ArrayReader& indices);
  // By dictionary index.
  std::vector<Column> finish() &&;

 private:
  struct Dictionary {
    Column values;
    std::unordered_map<std::string, u32> positions;  // filled only once a second dictionary turns up
    u64 indexed = 0;
  };

  void merge_within(const ArrayReader& array, const ArrayReader* previous);
  Merged merge_values(const Field& field, const ArrayReader& values);

  std::vector<Dictionary> dictionaries_;
  Remaps remaps_;
  std::shared_ptr<const ArrowArray> previous_;  // held so that equal addresses mean equal contents
};

}  // namespace zipflow::detail
