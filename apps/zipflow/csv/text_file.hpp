// A text file as UTF-8, whatever its compression and encoding.
#pragma once

#include <arrow/io/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace zipflow::cli::csv {

// LF, CRLF and a lone CR each count once.
std::uint64_t count_line_ends(std::string_view text);

class TextFile {
 public:
  // Without an `encoding`, a byte-order mark decides, or else the first character outside ASCII: UTF-8 if it
  // is that, Windows-1252 if not.
  TextFile(const std::string& path, const std::optional<std::string>& encoding);

  // Appends about `bytes` more, or returns false at the end. The text has no byte-order mark, its last line
  // is ended, and no call stops between a CR and its LF.
  bool read(std::string& text, std::size_t bytes);

  bool guessed_windows_1252() const { return guessed_windows_1252_; }

 private:
  bool fill(std::size_t bytes);
  void use_encoding(const std::string& name);
  void decode(std::string& text, bool at_end);

  std::shared_ptr<arrow::io::InputStream> stream_;
  std::string raw_;  // read, but not yet decoded
  std::string encoding_;
  std::shared_ptr<void> converter_;  // an iconv_t; null while all has been ASCII
  std::uint64_t line_ = 1;
  char last_ = '\n';
  bool held_carriage_return_ = false;
  bool started_ = false;
  bool ended_ = false;
  bool guessed_windows_1252_ = false;
};

}  // namespace zipflow::cli::csv
