#include "scan/language/syntax.hpp"

#include <algorithm>
#include <optional>

#include "base/utf8.hpp"

namespace zipflow::detail::scans {
namespace {

// How tightly operators bind, as in PostgreSQL.
enum class Grip { none, any, all, inverse, is, comparison, test, sum, product, negation, cast };

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_reserved(std::string_view word) {
  return is_among(
      word, {"and",  "or",   "not",  "is",  "null", "between", "in",    "like", "ilike", "escape",  "case",
             "when", "then", "else", "end", "as",   "true",    "false", "from", "for",   "distinct"});
}

Grip grip_of(std::string_view word) {
  if (word == "or") return Grip::any;
  if (word == "and") return Grip::all;
  if (word == "is") return Grip::is;
  if (is_among(word, {"=", "==", "<>", "!=", "<", "<=", ">", ">="})) return Grip::comparison;
  if (is_among(word, {"not", "between", "in", "like"})) return Grip::test;
  if (is_among(word, {"+", "-"})) return Grip::sum;
  if (is_among(word, {"*", "/", "//", "%"})) return Grip::product;
  return word == "::" ? Grip::cast : Grip::none;
}

class Parser {
  using Kind = Syntax::Kind;

 public:
  Parser(const char* clause, std::string_view text) : here_{clause, text} { advance(); }

  std::vector<Item> items(bool takes_names) {
    std::vector<Item> all;
    if (here_.text.find_first_not_of(blanks) == std::string_view::npos) return all;
    do {
      const std::size_t begin = token_.begin;
      Item& item = all.emplace_back(Item{keyword_ == "*" ? leaf(Kind::star) : expression()});
      item.text = here_.text.substr(begin, taken_end_ - begin);
      if (takes_names && item.expression.kind != Kind::star && (take("as") || is_name())) item.name = name();
    } while (take(","));
    if (token_.kind != Token::Kind::end) refuse(here_, "an operator, a comma or the end is expected");
    return all;
  }

 private:
  void advance() {
    here_.offset = taken_end_ = token_.end;
    token_ = next_token(here_);
    here_.offset = token_.begin;
    const bool is_bare = token_.kind == Token::Kind::word || token_.kind == Token::Kind::sign;
    keyword_ = is_bare ? lower_case(token_.text) : "";
  }

  bool take(std::string_view keyword) {
    if (keyword_ != keyword) return false;
    advance();
    return true;
  }

  void expect(std::string_view keyword) {
    if (!take(keyword)) refuse(here_, "'{}' is expected", keyword);
  }

  bool is_name() const {
    return token_.kind == Token::Kind::quoted_name ||
           (token_.kind == Token::Kind::word && !is_reserved(keyword_));
  }

  std::string name() {
    if ((token_.kind != Token::Kind::word && token_.kind != Token::Kind::quoted_name) || token_.text.empty())
      refuse(here_, "a name is expected");
    if (token_.text.find('\0') != std::string::npos || !is_utf8(token_.text))
      refuse(here_, "a name must be UTF-8 with no NUL");
    return leaf(Kind::column).text;
  }

  Syntax leaf(Kind kind) {
    Syntax syntax{kind, token_.text, here_};
    advance();
    return syntax;
  }

  static void require_depth(u32 depth, const Position& position) {
    if (depth > max_expression_depth)
      refuse(position, "the expression is nested more than {} deep", max_expression_depth);
  }

  static void adopt(Syntax& parent, Syntax operand) {
    parent.depth = std::max(parent.depth, operand.depth + 1);
    require_depth(parent.depth, parent.position);
    parent.operands.push_back(std::move(operand));
  }

  static Syntax over(Syntax operand, Kind kind, const Position& position, std::string text = "") {
    Syntax parent{kind, std::move(text), position};
    adopt(parent, std::move(operand));
    return parent;
  }

  // Takes the operators that bind more tightly than `outer`.
  Syntax expression(Grip outer = Grip::none) {
    require_depth(++nesting_, here_);
    Syntax left = prefix();
    while (grip_of(keyword_) > outer) left = infix(std::move(left));
    --nesting_;
    return left;
  }

  Syntax infix(Syntax left) {
    const Position at = here_;
    const std::string word = keyword_;
    const Grip grip = grip_of(word);
    if (grip == Grip::test)
      return take("not") ? over(test(std::move(left)), Kind::inverse, at) : test(std::move(left));
    advance();
    if (grip == Grip::cast) return over(std::move(left), Kind::cast, at, type_name());
    if (grip == Grip::is) {
      const bool is_inverse = take("not");
      expect("null");
      left = over(std::move(left), Kind::is_null, at);
      return is_inverse ? over(std::move(left), Kind::inverse, at) : std::move(left);
    }
    const Kind kind = grip == Grip::any          ? Kind::any
                      : grip == Grip::all        ? Kind::all
                      : grip == Grip::comparison ? Kind::comparison
                                                 : Kind::arithmetic;
    if (left.kind != kind || grip > Grip::all) left = over(std::move(left), kind, at, word);
    adopt(left, expression(grip));
    return left;
  }

  Syntax test(Syntax left) {
    Syntax syntax = over(std::move(left), Kind::in, here_);
    if (take("between")) {
      syntax.kind = Kind::between;
      adopt(syntax, expression(Grip::test));
      expect("and");
      adopt(syntax, expression(Grip::test));
    } else if (take("like")) {
      syntax.kind = Kind::like;
      adopt(syntax, expression(Grip::test));
      if (take("escape")) adopt(syntax, expression(Grip::test));
    } else if (!take("in")) {
      refuse(here_, "BETWEEN, IN or LIKE is expected");
    } else if (token_.kind == Token::Kind::key_set) {
      adopt(syntax, leaf(Kind::key_set));
    } else {
      expect("(");
      do {
        adopt(syntax, expression());
      } while (take(","));
      expect(")");
    }
    return syntax;
  }

  Syntax prefix() {
    const Position at = here_;
    if (token_.kind == Token::Kind::number) return leaf(Kind::number);
    if (token_.kind == Token::Kind::string) return leaf(Kind::string);
    if (is_name()) return named();
    if (take("true")) return {Kind::truth, "true", at};
    if (take("false")) return {Kind::truth, "false", at};
    if (take("null")) return {Kind::null, "", at};
    if (take("not")) return over(expression(Grip::inverse), Kind::inverse, at);
    if (take("-")) return over(expression(Grip::negation), Kind::negation, at);
    if (take("+")) return expression(Grip::negation);
    if (take("case")) return choice(at);
    if (keyword_ == "distinct") refuse(at, "DISTINCT is not supported; group by the value");
    if (!take("(")) refuse(at, "a value is expected");
    Syntax inner = expression();
    expect(")");
    return inner;
  }

  Syntax choice(const Position& at) {
    Syntax syntax{keyword_ == "when" ? Kind::choice : Kind::matching, "", at};
    if (syntax.kind == Kind::matching) adopt(syntax, expression());
    do {
      expect("when");
      adopt(syntax, expression());
      expect("then");
      adopt(syntax, expression());
    } while (keyword_ == "when");
    adopt(syntax, take("else") ? expression() : Syntax{Kind::null, "", at});
    expect("end");
    return syntax;
  }

  // Words such as `date` name a column too, unless what follows says otherwise.
  Syntax named() {
    const std::string word = keyword_;
    Syntax syntax = leaf(Kind::column);
    const bool before_string = token_.kind == Token::Kind::string;
    if ((word == "date" || word == "timestamp") && before_string)
      return over(leaf(Kind::string), Kind::cast, syntax.position, word);
    if (word == "interval" && (before_string || token_.kind == Token::Kind::number)) {
      Syntax count = leaf(Kind::string);
      return over(std::move(count), Kind::interval, syntax.position, date_part().value_or(""));
    }
    if (word.empty() || !take("(")) return syntax;
    syntax.kind = Kind::function;
    syntax.text = word;
    arguments(syntax);
    expect(")");
    return syntax;
  }

  void arguments(Syntax& call) {
    if (call.text == "extract") {
      call.text = date_part().value_or("");
      if (call.text.empty()) refuse(here_, "YEAR, MONTH or DAY is expected");
      expect("from");
    }
    if (keyword_ == ")") return;
    const bool takes_words = call.text == "substring";
    do {
      adopt(call, keyword_ == "*" ? leaf(Kind::star) : expression());
    } while (take(",") || (takes_words && take(call.operands.size() == 1 ? "from" : "for")));
    if (call.text != "cast" || call.operands.size() != 1) return;
    expect("as");
    call.kind = Kind::cast;
    call.text = type_name();
  }

  std::optional<std::string> date_part() {
    for (std::string part : {"year", "month", "day"}) {
      if (take(part) || take(part + "s")) return part;
    }
    return std::nullopt;
  }

  std::string type_name() {
    std::string type = keyword_;
    if (!is_among(type, {"double", "date", "timestamp"}))
      refuse(here_, "DOUBLE, DATE or TIMESTAMP is expected");
    advance();
    if (type == "double") take("precision");
    return type;
  }

  Position here_;
  Token token_;
  std::string keyword_;  // the token in lower case, if it is a word or a sign
  std::size_t taken_end_ = 0;
  u32 nesting_ = 0;
};

}  // namespace

std::vector<Item> parse_clause(const char* clause, std::string_view text, bool takes_names) {
  return Parser(clause, text).items(takes_names);
}

}  // namespace zipflow::detail::scans
