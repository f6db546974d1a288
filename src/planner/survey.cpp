#include "planner/survey.hpp"

#include "planner/estimate.hpp"

namespace zipflow::detail {

Survey::Survey(std::vector<SurveyedColumn> columns, u32 rows, Outlook outlook)
    : columns_(std::move(columns)), rows_(rows), outlook_(outlook), keys_(columns_.size()) {
  const u32 stretches = std::min<u32>(divide_up(rows, stretch_rows), 16);
  const u32 spacing = std::max(rows / stretches, stretch_rows);
  for (u32 first = 0; first < stretches * spacing; first += spacing) {
    for (u32 row = first; row < std::min(first + stretch_rows, rows); ++row) sampled_rows_.push_back(row);
  }
  for (const SurveyedColumn& column : columns_) {
    Array<u64>& sample = samples_.emplace_back();
    if (!column.face.words.empty()) {
      for (const u32 row : sampled_rows_) sample.push_back(column.face.words[row]);
    }
    bits_alone_.push_back(estimate_bits(sample));
  }
}

const KeyProfile& Survey::key(u32 column) {
  std::optional<KeyProfile>& profile = keys_[column];
  return profile ? *profile : profile.emplace(face(column).words, outlook_.group_rows);
}

// A column is about one entropy-coded symbol a row. Text and nested columns pack to a third, with a symbol
// for every few bytes.
Effort Survey::effort() const {
  constexpr double symbol_time = 3;
  constexpr double bytes_a_symbol = 4;
  Effort row;
  for (u32 column = 0; column < columns(); ++column) {
    const bool has_face = !samples_[column].empty();
    const double raw = columns_[column].raw_bytes;
    row.bytes += has_face ? bits_alone_[column] / 8 : raw / 3;
    row.decode_time += has_face ? symbol_time : symbol_time * raw / bytes_a_symbol;
  }
  return row;
}

double Survey::raw_bytes() const {
  double bytes = 0;
  for (const SurveyedColumn& column : columns_) bytes += column.raw_bytes;
  return bytes;
}

}  // namespace zipflow::detail
