// A window of rows of every column, for finding and pricing relations.
#pragma once

#include "base/thread_pool.hpp"
#include "planner/face.hpp"
#include "planner/key_profile.hpp"

namespace zipflow::detail {

struct SurveyedColumn {
  Face face;
  double raw_bytes = 0;  // a row
  double null_share = 0;
};

class Survey {
 public:
  Survey(u32 columns, const std::function<SurveyedColumn(u32)>& read, u32 rows, Outlook outlook,
         ThreadPool& pool);

  u32 columns() const { return columns_.size(); }
  u32 rows() const { return rows_; }
  Outlook outlook() const { return outlook_; }
  const Face& face(u32 column) const { return columns_[column].face; }

  // Stretches of adjacent rows.
  const Array<u32>& sampled_rows() const { return sampled_rows_; }
  // These two are empty, and 0, for a column with no face.
  const Array<u64>& sample(u32 column) const { return samples_[column]; }
  double bits_alone(u32 column) const { return bits_alone_[column]; }
  const KeyProfile& key(u32 column) const { return keys_[column]; }
  // What `bits_alone` has too many, where only the whole window shows that a dictionary pays.
  double excess_bits(u32 column) const { return excess_bits_[column]; }
  // A row, roughly, with no relation, of a column that has a face: that, its nulls and its dictionary.
  double stored_bits(u32 column) const { return stored_bits_[column]; }

  // Of a row, roughly, under the smallest plans with no relations.
  Effort effort() const;
  double raw_bytes() const;

 private:
  std::vector<SurveyedColumn> columns_;
  u32 rows_;
  Outlook outlook_;
  Array<u32> sampled_rows_;
  std::vector<Array<u64>> samples_;
  std::vector<double> bits_alone_;
  std::vector<double> excess_bits_;
  std::vector<double> stored_bits_;
  std::vector<KeyProfile> keys_;
};

}  // namespace zipflow::detail
