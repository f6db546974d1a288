#include "scan/language/tokens.hpp"

#include <algorithm>

#include "scan/operations/text.cuh"

namespace zipflow::detail::scans {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }

bool is_in_word(char character) {
  const auto lower = static_cast<u8>(character | 0x20);
  return (lower >= 'a' && lower <= 'z') || lower >= 0x80 || character == '_' || is_digit(character);
}

bool starts_character(char byte) { return !zf::scans::continues_character(byte); }

class Lexer {
 public:
  explicit Lexer(const Position& position) : start_(position), at_(position.offset) {}

  Token next() {
    skip_blanks();
    start_.offset = at_;
    if (at_ == text().size()) return token(Token::Kind::end, "");
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (is_in_word(peek())) return token(Token::Kind::word, word());
    if (take("$")) return token(Token::Kind::key_set, take("\"") ? quoted('"') : word());
    if (take("'")) return token(Token::Kind::string, quoted('\''));
    if (take("\"")) return token(Token::Kind::quoted_name, quoted('"'));
    for (const char* sign :
         {"<=", ">=", "<>", "!=", "==", "::", "//", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", ","}) {
      if (take(sign)) return token(Token::Kind::sign, sign);
    }
    refuse(start_, "{} has no meaning here", in_quotes(text().substr(at_, 1)));
  }

 private:
  std::string_view text() const { return start_.text; }
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text().size() ? text()[at_ + ahead] : '\0'; }
  Token token(Token::Kind kind, std::string content) const {
    return {kind, std::move(content), start_.offset, at_};
  }

  bool take(std::string_view wanted) {
    const bool is_there = text().substr(at_).starts_with(wanted);
    at_ += is_there ? wanted.size() : 0;
    return is_there;
  }

  void skip_blanks() {
    while (true) {
      start_.offset = at_ = std::min(text().find_first_not_of(blanks, at_), text().size());
      if (take("--")) {
        at_ = std::min(text().find_first_of("\n\r", at_), text().size());
      } else if (take("/*")) {
        at_ = text().find("*/", at_);
        if (at_ == std::string_view::npos) refuse(start_, "this comment never ends");
        take("*/");
      } else {
        return;
      }
    }
  }

  std::string word() {
    const std::size_t begin = at_;
    while (is_in_word(peek())) ++at_;
    return std::string(text().substr(begin, at_ - begin));
  }

  void skip_digits() {
    while (is_digit(peek())) ++at_;
  }

  Token number() {
    skip_digits();
    if (take(".")) skip_digits();
    const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      skip_digits();
    }
    if (is_in_word(peek()) || peek() == '.') refuse(start_, "this is not a number");
    return token(Token::Kind::number, std::string(text().substr(start_.offset, at_ - start_.offset)));
  }

  // A quote within is written twice.
  std::string quoted(char quote) {
    std::string content;
    while (true) {
      const std::size_t end = text().find(quote, at_);
      if (end == std::string_view::npos) refuse(start_, "this quote is never closed");
      content += text().substr(at_, end - at_);
      at_ = end + 1;
      if (!take({&quote, 1})) return content;
      content += quote;
    }
  }

  Position start_;
  std::size_t at_;
};

}  // namespace

std::string Position::operator()() const {
  constexpr std::size_t shown_bytes = 24;
  std::size_t end = std::min(offset + shown_bytes, text.size());
  while (end > offset && end < text.size() && !starts_character(text[end])) --end;
  return fmt::format("{}, position {}, at {}{}", clause,
                     1 + std::ranges::count_if(text.substr(0, offset), starts_character),
                     offset == text.size() ? "the end" : in_quotes(text.substr(offset, end - offset)),
                     end < text.size() ? "..." : "");
}

Token next_token(const Position& position) { return Lexer(position).next(); }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) character |= character >= 'A' && character <= 'Z' ? 0x20 : 0;
  return lower;
}

}  // namespace zipflow::detail::scans
