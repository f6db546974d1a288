// Rows of any Arrow type, gathered from slices of batches into the plain sequences that encoders take.
// Whatever lay under a null number, string or list is dropped, so it does not change the file. The children
// of a null struct or fixed-size list are arrays of their own, and keep their values.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "format/footer.hpp"
#include "planner/planner.hpp"
#include "planner/survey.hpp"
#include "writer/arrow_input.hpp"
#include "writer/chunk_site.hpp"

namespace zipflow::detail {

// By dictionary index: where each entry of a batch's dictionary is in the table's.
using Remaps = std::vector<std::shared_ptr<const Array<u32>>>;
using Requests = std::map<const Field*, Request>;

struct EncodeOptions {
  const Requests& requests;
  Prices prices;
  const ChunkSite* site = nullptr;  // none for a dictionary
};

class Column {
 public:
  explicit Column(const Field& field);

  u64 length() const { return length_; }
  void append(const ArrayReader& array, Rows rows, const Remaps& remaps);
  // Equal rows, and only those, have equal keys.
  void append_key(u64 row, std::string& key) const;

  SurveyedColumn survey() &&;
  ArrayPlan encode(const EncodeOptions& options, bool is_column = true) &&;

 private:
  void append_validity(const ArrayReader& array, Rows rows);
  void append_numbers(const ArrayReader& array, Rows rows);
  void append_indices(const ArrayReader& array, Rows rows, const Array<u32>& remap);
  void append_ranges(const ArrayReader& array, Rows rows, const Remaps& remaps);
  void append_views(const ArrayReader& array, Rows rows);
  void append_fixed_binary(const ArrayReader& array, Rows rows);
  u64 bytes() const;

  // Calls visit(numbers) for the words of each plan, lowest first.
  template <class Visit>
  void for_each_words(const Visit& visit);
  void encode_words(ArrayPlan& array, const Request& request, Setting setting, const ChunkSite* site);

  const Field* field_;
  u64 length_ = 0;
  u64 nulls_ = 0;
  Array<u32> validity_;            // empty until the first null
  Array<u32> narrow_;              // booleans, indices and numbers of up to 32 bits, sign-extended
  std::vector<Array<u64>> words_;  // wider numbers, lowest word first
  StringList ranges_;
  std::vector<Column> children_;
};

}  // namespace zipflow::detail
