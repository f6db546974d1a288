#include "messages.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <clocale>
#include <cstdio>
#include <cwchar>
#include <cwctype>

namespace zfzip {
namespace {

// 0 if it is not printable.
std::size_t first_character_bytes(std::string_view text) {
  if (static_cast<unsigned char>(text[0]) < 0x80) return text[0] >= ' ' && text[0] != 0x7f ? 1 : 0;
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  std::mbstate_t state{};
  wchar_t character = 0;
  const std::size_t bytes = std::mbrtowc(&character, text.data(), text.size(), &state);
  const bool is_printable = bytes <= text.size() && std::iswprint(character) != 0;
  uselocale(before);
  return is_printable ? bytes : 0;
}

void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t bytes = first_character_bytes(text);
    if (bytes == 0) result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    result += text.substr(0, bytes);
    text.remove_prefix(bytes == 0 ? 1 : bytes);
  }
  return result;
}

void Messages::error(std::string_view text) {
  has_error_ = true;
  say(fmt::format("zfzip: {}\n", printable(text)));
}

void Messages::warning(std::string_view text) {
  has_warning_ = true;
  remark(text);
}

void Messages::urgent_warning(std::string_view text) {
  has_warning_ = true;
  say(fmt::format("zfzip: {}\n", printable(text)));
}

void Messages::remark(std::string_view text) const {
  if (verbosity_ != Verbosity::quiet) say(fmt::format("zfzip: {}\n", printable(text)));
}

void Messages::outcome(std::string_view name, std::string_view text) const {
  if (verbosity_ == Verbosity::verbose) say(fmt::format("{}:\t{}\n", printable(name), printable(text)));
}

bool Messages::confirm(std::string_view question) {
  // A job in the background would be stopped by the read.
  if (tcgetpgrp(STDIN_FILENO) != getpgrp()) return false;
  say(fmt::format("zfzip: {} (y or n)? ", printable(question)));
  const int first = std::getchar();
  for (int next = first; next != '\n' && next != EOF;) next = std::getchar();
  return first == 'y' || first == 'Y';
}

int Messages::exit_status() const {
  if (has_error_) return 1;
  return has_warning_ ? 2 : 0;
}

}  // namespace zfzip
