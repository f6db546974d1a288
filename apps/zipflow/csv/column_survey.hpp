// Choosing a CSV column's type from all of its values. A type is chosen only if it loses no digit of any.
#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "csv/cells.hpp"

namespace zipflow::cli::csv {

// A value and where it stands, for a message.
struct Example {
  std::string place;
  std::string text;
};

class ColumnSurvey {
 public:
  // `place_of` names the file and line of a row, and is called a few times a column at most.
  void add(const std::vector<Cell>& cells, const std::function<std::string(std::size_t)>& place_of);

  bool empty() const { return !has_content_; }
  bool all_quoted() const { return values_ > 0 && all_quoted_; }

  // The decimal mark, if its numbers allow only one.
  std::optional<char> decimal_mark() const;
  // A value such as 1,234, if all of them are numbers with either mark.
  std::optional<Example> ambiguous_number() const;
  // A value such as 12E3, if none of the numbers has the decimal mark.
  std::optional<Example> possible_code(char decimal_mark) const;

  std::shared_ptr<arrow::DataType> type(char decimal_mark) const;
  // Why a column that looks like something else is text; empty if it looks like text.
  std::string reason_for_text(char decimal_mark) const;

 private:
  enum Kind {
    point_number,
    comma_number,
    boolean,
    timestamp,
    zoned_timestamp,
    time,
    local_date,
    amount,
    kinds
  };

  struct Numbers {
    int whole_digits = 0;
    int scale = 0;
    bool integers = true;
    bool has_mark = false;
    bool finite = true;
    bool may_be_code = false;
    bool fit_int64 = true;
    bool fit_uint64 = true;
    bool fit_double = true;

    void add(const Number& number);
    std::shared_ptr<arrow::DataType> type() const;
  };

  struct Moments {
    arrow::TimeUnit::type unit = arrow::TimeUnit::SECOND;
    bool dates = true;
    bool fit_nanoseconds = true;

    void add(const Moment& moment);
  };

  static Kind number_kind(char decimal_mark) { return decimal_mark == '.' ? point_number : comma_number; }
  std::array<bool, kinds> classify(std::string_view text);
  bool all_are(Kind kind) const { return values_ > 0 && counts_[kind] == values_; }
  bool is_plainly_text() const;

  std::uint64_t values_ = 0;  // cells that are not missing
  std::array<std::uint64_t, kinds> counts_{};
  std::array<Example, kinds> first_misfits_;
  std::optional<Example> first_with_separator_;
  std::optional<Example> first_code_;
  std::array<Numbers, 2> numbers_;  // by their Kind
  Moments moments_;
  bool has_content_ = false;
  bool starts_with_word_ = false;  // as it would if the header were really a title
  bool all_quoted_ = true;
};

}  // namespace zipflow::cli::csv
