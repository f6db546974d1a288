// What a file's quotes say of its values.
#pragma once

#include <atomic>

#include "csv/cells.hpp"

namespace zipflow::cli::csv {

// A spreadsheet quotes a field only where it must, and other programs quote all. One that quotes some fields
// without need and leaves others bare means it: there "12" is text, and a row of empty fields is a row of
// nulls.
class QuotingHabit {
 public:
  void observe(const Cell& cell) {
    if (cell.quoted ? needless_ : bare_) return;
    const std::string_view text = trim(cell.text);
    if (!cell.quoted && !is_missing(text)) bare_ = true;
    if (cell.quoted && text == cell.text && text.find_first_of(",;\t|\"\r\n") == std::string_view::npos)
      needless_ = true;
  }
  bool deliberate() const { return needless_ && bare_; }

 private:
  std::atomic<bool> needless_ = false;
  std::atomic<bool> bare_ = false;
};

}  // namespace zipflow::cli::csv
