// What goes to standard error, and the exit status that follows from it.
#pragma once

#include <string>
#include <string_view>

#include "options.hpp"

namespace zfzip {

// With an escape for each byte that is not part of a printable character of UTF-8.
std::string printable(std::string_view text);

// Each text is made printable.
class Messages {
 public:
  explicit Messages(Verbosity verbosity) : verbosity_(verbosity) {}

  void error(std::string_view text);
  // It sets the status even when it is not printed.
  void warning(std::string_view text);
  // A warning that is printed even when quiet.
  void urgent_warning(std::string_view text);
  // It leaves the status.
  void remark(std::string_view text) const;
  // What became of a file, if verbose.
  void outcome(std::string_view name, std::string_view text) const;
  // False unless someone at a terminal says yes.
  static bool confirm(std::string_view question);

  int exit_status() const;

 private:
  Verbosity verbosity_;
  bool has_error_ = false;
  bool has_warning_ = false;
};

}  // namespace zfzip
