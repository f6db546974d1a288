#include "scan/language/binder.hpp"

#include "scan/language/arithmetic.hpp"
#include "scan/language/comparisons.hpp"
#include "scan/language/conversions.hpp"
#include "scan/language/literals.hpp"

namespace zipflow::detail::scans {

bool is_aggregate(const Syntax& syntax) {
  const std::string& name = syntax.text;
  return syntax.kind == Syntax::Kind::function &&
         (name == "count" || name == "sum" || name == "avg" || name == "min" || name == "max");
}

Term Binder::bind(const Syntax& syntax) {
  builder_.at = syntax.position;
  if (std::optional<Term> term = scope_(syntax)) return std::move(*term);
  if (std::optional<Term> term = bind_leaf(syntax)) return std::move(*term);
  std::vector<Term> operands;
  for (const Syntax& operand : syntax.operands) {
    if (operand.kind != Syntax::Kind::key_set) operands.push_back(bind(operand));
  }
  builder_.at = syntax.position;
  return combine(syntax, operands);
}

std::optional<Term> Binder::bind_leaf(const Syntax& syntax) {
  switch (syntax.kind) {
    case Syntax::Kind::number:
      return number_literal(syntax.text, syntax.position);
    case Syntax::Kind::string:
      return string_literal(syntax.text);
    case Syntax::Kind::truth:
      return literal(syntax.text == "true", plain_type(Sort::boolean));
    case Syntax::Kind::null:
      return literal(Null());
    case Syntax::Kind::interval:
      return interval_literal(syntax.operands[0].text, syntax.text, syntax.position);
    case Syntax::Kind::star:
      refuse(syntax.position, "'*' stands only alone in select, or in count(*)");
    default:
      return std::nullopt;
  }
}

Term Binder::combine(const Syntax& syntax, std::span<Term> operands) {
  switch (syntax.kind) {
    case Syntax::Kind::cast:
      return cast(syntax.text, operands[0]);
    case Syntax::Kind::negation:
      return negate(builder_, operands[0]);
    case Syntax::Kind::arithmetic:
      return arithmetic(builder_, syntax.text, operands[0], operands[1]);
    case Syntax::Kind::comparison:
      return comparison(builder_, syntax.text, operands[0], operands[1]);
    case Syntax::Kind::all:
    case Syntax::Kind::any:
      for (Term& operand : operands)
        operand =
            expect_sort(builder_, operand, Sort::boolean, syntax.kind == Syntax::Kind::all ? "AND" : "OR");
      return join(builder_, syntax.kind == Syntax::Kind::all ? Operator::And : Operator::Or, operands);
    case Syntax::Kind::inverse:
      return builder_.test(Operator::Not, {expect_sort(builder_, operands[0], Sort::boolean, "NOT")});
    case Syntax::Kind::is_null:
      return builder_.test(Operator::IsNull, {operands[0]});
    case Syntax::Kind::between:
      return builder_.test(Operator::And, {comparison(builder_, ">=", operands[0], operands[1]),
                                           comparison(builder_, "<=", operands[0], operands[2])});
    case Syntax::Kind::in:
      return operands.size() == 1 ? member(operands[0], syntax.operands[1])
                                  : in_list(builder_, operands[0], operands.subspan(1));
    case Syntax::Kind::like:
      return like(operands);
    case Syntax::Kind::matching:
      for (std::size_t k = 1; k + 1 < operands.size(); k += 2)
        operands[k] = comparison(builder_, "=", operands[0], operands[k]);
      return choice(operands.subspan(1));
    case Syntax::Kind::choice:
      return choice(operands);
    default:
      return function(syntax, operands);
  }
}

Term Binder::function(const Syntax& syntax, std::span<Term> arguments) {
  const std::string& name = syntax.text;
  const auto require_count = [&](bool is_right, const char* count) {
    if (!is_right) refuse(syntax.position, "{} takes {}, not {}", name, count, arguments.size());
  };
  for (const auto& [part, code] :
       {std::pair{"year", Operator::Year}, {"month", Operator::Month}, {"day", Operator::Day}}) {
    if (name != part) continue;
    require_count(arguments.size() == 1, "1 argument");
    return builder_.call(code, plain_type(Sort::integer), {day_of(builder_, arguments[0], name)});
  }
  if (name == "substring" || name == "substr") {
    require_count(arguments.size() == 2 || arguments.size() == 3, "2 or 3 arguments");
    const Term text = expect_sort(builder_, arguments[0], Sort::text, name);
    return builder_.call(
        Operator::Substring, plain_type(text.type.sort),
        {text, expect_whole(builder_, arguments[1], name),
         arguments.size() == 3 ? expect_whole(builder_, arguments[2], name) : literal(Integer{INT64_MAX})});
  }
  if (name != "coalesce") {
    refuse(syntax.position,
           "there is no function {}; there are substring, year, month, day, coalesce, count, sum, avg, min "
           "and max",
           in_quotes(name));
  }
  require_count(!arguments.empty(), "1 or more arguments");
  std::vector<Term> branches;
  for (const Term& argument : arguments.first(arguments.size() - 1))
    branches.insert(branches.end(),
                    {builder_.test(Operator::Not, {builder_.test(Operator::IsNull, {argument})}), argument});
  branches.push_back(arguments.back());
  return choice(branches);
}

Term Binder::cast(const std::string& type, const Term& term) {
  if (type == "date") return day_of(builder_, term, "a cast to DATE");
  const DataType target = type == "double" ? plain_type(Sort::real) : timestamp_type(6);
  Term source = read_beside(builder_, term, target);
  if (source.type.sort == Sort::timestamp && target.is_moment()) return source;
  if (source.type.is_string() && source.has_literal_value())
    return literal(spelled_double(std::get<std::string>(source.literal), builder_.at), target);
  if (!common_type(source.type, target))
    refuse(builder_.at, "cannot cast {} to {}", term.type.name(), target.name());
  return convert(builder_, source, target);
}

Term Binder::like(std::span<const Term> operands) {
  std::vector<Term> texts;
  for (const Term& operand : operands) texts.push_back(expect_sort(builder_, operand, Sort::text, "LIKE"));
  const std::span<const Term> given = std::span(texts).subspan(1);
  if (!std::ranges::all_of(given, &Term::is_literal))
    refuse(builder_.at, "the pattern of LIKE must be a literal");
  if (!std::ranges::all_of(given, &Term::has_literal_value))
    return literal(Null(), plain_type(Sort::boolean));
  const std::string escape = given.size() == 2 ? std::get<std::string>(given[1].literal) : "";
  return builder_.test(Operator::Like, {texts[0], pattern_literal(std::get<std::string>(given[0].literal),
                                                                  escape, builder_.at)});
}

Term Binder::member(const Term& key, const Syntax& set) {
  if (!query_.keys.contains(set.text)) refuse(set.position, "no keys were given as {}", in_quotes(set.text));
  return builder_.test(
      Operator::Member,
      {key.type.is_whole() ? key : expect_whole(builder_, key, "IN with keys"), builder_.key_set(set.text)});
}

Term Binder::choice(std::span<const Term> operands) {
  std::vector<Term> results;
  for (std::size_t k = 1; k < operands.size(); k += 2) results.push_back(operands[k]);
  results.push_back(operands.back());
  const DataType type = unify(builder_, results, "mix");
  Term chosen = results.back();
  for (std::size_t k = results.size() - 1; k-- > 0;) {
    chosen =
        builder_.call(Operator::Choose, type,
                      {expect_sort(builder_, operands[2 * k], Sort::boolean, "WHEN"), results[k], chosen});
  }
  return chosen;
}

}  // namespace zipflow::detail::scans
