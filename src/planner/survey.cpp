#include "planner/survey.hpp"

#include "planner/estimate.hpp"

namespace zipflow::detail {
namespace {

// Text and nested columns pack to about a third.
constexpr double text_ratio = 3;

}  // namespace

Survey::Survey(u32 columns, const std::function<SurveyedColumn(u32)>& read, u32 rows, Outlook outlook,
               ThreadPool& pool)
    : columns_(columns),
      rows_(rows),
      outlook_(outlook),
      samples_(columns),
      bits_alone_(columns),
      excess_bits_(columns),
      stored_bits_(columns),
      keys_(columns) {
  const u32 stretches = std::min<u32>(divide_up(rows, stretch_rows), 16);
  const u32 spacing = std::max(rows / stretches, stretch_rows);
  for (u32 first = 0; first < stretches * spacing; first += spacing) {
    for (u32 row = first; row < std::min(first + stretch_rows, rows); ++row) sampled_rows_.push_back(row);
  }
  pool.run(columns, [&](std::size_t column) {
    columns_[column] = read(column);
    const Array<u64>& words = face(column).words;
    if (words.empty()) return;
    for (const u32 row : sampled_rows_) samples_[column].push_back(words[row]);
    const double bits = bits_alone_[column] = estimate_bits(samples_[column]);
    if (columns > 1 && bits > 0) keys_[column] = KeyProfile(words, outlook.group_rows);
    excess_bits_[column] = std::max(bits - keys_[column].dictionary_bits(bits), 0.0);
    const double text_bytes = columns_[column].raw_bytes * face(column).entries / rows;
    stored_bits_[column] =
        bits - excess_bits_[column] + flag_bits(columns_[column].null_share) + 8 * text_bytes / text_ratio;
  });
}

// A column is about one entropy-coded symbol a row. Text and nested columns have a symbol for every few
// bytes.
Effort Survey::effort() const {
  constexpr double symbol_time = 3;
  constexpr double bytes_a_symbol = 4;
  Effort row;
  for (u32 column = 0; column < columns(); ++column) {
    const bool has_face = !samples_[column].empty();
    const double raw = columns_[column].raw_bytes;
    row.bytes += has_face ? bits_alone_[column] / 8 : raw / text_ratio;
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
