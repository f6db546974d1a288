#include "scan/language/arithmetic.hpp"

#include "scan/language/conversions.hpp"
#include "scan/language/literals.hpp"
#include "scan/operations/numbers.cuh"

namespace zipflow::detail::scans {
namespace {

Operator operator_of(std::string_view sign) {
  if (sign == "+") return Operator::Add;
  if (sign == "-") return Operator::Subtract;
  if (sign == "*") return Operator::Multiply;
  if (sign == "/") return Operator::Divide;
  return sign == "%" ? Operator::Remainder : Operator::Quotient;
}

// How many days lie between a literal and the same day of another month.
Term days_for_months(Builder& builder, Operator code, const Term& moment, const Term& months) {
  if (!moment.is_literal())
    refuse(builder.at,
           "months and years can be added only to a literal; add days, or move them to the other side");
  if (is_null(moment.literal)) return literal(Integer{0});
  const Integer day = std::get<Integer>(day_of(builder, moment, "an interval").literal);
  const Integer direction = code == Operator::Add ? 1 : -1;
  return literal(direction * (add_months(day, direction * std::get<Integer>(months.literal)) - day));
}

// Empty if it does not apply to these.
std::optional<Term> shift_moment(Builder& builder, Operator code, const Term& moment, const Term& shift) {
  const Sort sort = shift.type.sort;
  const bool is_date = moment.type.sort == Sort::date;
  if (is_date && sort == Sort::date && code == Operator::Subtract)
    return builder.call(code, plain_type(Sort::integer), {moment, shift});
  if (!shift.type.is_interval() && sort != Sort::null && !(is_date && shift.type.is_whole()))
    return std::nullopt;
  const Term days = sort == Sort::months ? days_for_months(builder, code, moment, shift)
                    : sort == Sort::days ? shift
                                         : expect_whole(builder, shift, "a date");
  if (is_date)
    return bounded(builder, builder.call(code, {}, {moment, days}), INT32_MIN, INT32_MAX, moment.type);
  return builder.call(
      code, moment.type,
      {moment, builder.call(Operator::Multiply, {}, {days, literal(ticks_a_day(moment.type))})});
}

Term multiply_decimals(Builder& builder, const Term& left, const Term& right) {
  const int scale = left.type.scale + right.type.scale;
  if (std::abs(scale) > static_cast<int>(simt::most_digits))
    refuse(builder.at, "the product would have a scale of {}; cast a factor to DOUBLE", scale);
  const DataType type = decimal_type(left.type.digits + right.type.digits, scale);
  const Form form = builder.working_form(type, left.is_literal() && right.is_literal());
  return builder.call(Operator::Multiply, type, {builder.in_form(left, form), builder.in_form(right, form)});
}

Term on_numbers(Builder& builder, Operator code, std::array<Term, 2> terms) {
  auto& [left, right] = terms;
  if (left.type.is_exact() && right.type.is_exact()) {
    if (code == Operator::Multiply && std::max(left.type.sort, right.type.sort) == Sort::decimal)
      return multiply_decimals(builder, left, right);
    if (code == Operator::Divide) left = convert(builder, left, plain_type(Sort::real));
  }
  const DataType type = unify(builder, terms, "combine");
  const int carry = code == Operator::Add || code == Operator::Subtract ? 1 : 0;
  const Term result = builder.call(
      code,
      type.sort == Sort::decimal ? decimal_type(type.digits + carry, type.scale) : plain_type(type.sort),
      {left, right});
  return type.sort == Sort::single ? builder.call(Operator::RoundToFloat, type, {result}) : result;
}

Term null_as_integer(const Term& term) {
  return term.type.sort == Sort::null ? literal(Null(), plain_type(Sort::integer)) : term;
}

}  // namespace

Term bounded(Builder& builder, const Term& term, Integer least, Integer most, const DataType& type) {
  return builder.call(
      Operator::Bounded, type,
      {term, builder.in_form(literal(least), term.form), builder.in_form(literal(most), term.form)});
}

Term arithmetic(Builder& builder, std::string_view sign, const Term& left, const Term& right) {
  const Operator code = operator_of(sign);
  const std::array terms{null_as_integer(left), null_as_integer(right)};
  const auto& [a, b] = terms;
  if (code == Operator::Quotient ? a.type.is_whole() && b.type.is_whole()
                                 : a.type.is_number() && b.type.is_number())
    return on_numbers(builder, code, terms);
  std::optional<Term> moment;
  if (left.type.is_moment() && (code == Operator::Add || code == Operator::Subtract))
    moment = shift_moment(builder, code, left, right);
  if (!moment && right.type.is_moment() && code == Operator::Add)
    moment = shift_moment(builder, code, right, left);
  if (!moment) refuse(builder.at, "'{}' does not take {} and {}", sign, left.type.name(), right.type.name());
  return *moment;
}

// By a product, since 0 - 0 has the wrong sign for a float.
Term negate(Builder& builder, const Term& term) {
  if (!null_as_integer(term).type.is_number())
    refuse(builder.at, "'-' needs a number, not {}", term.type.name());
  Term result = arithmetic(builder, "*", term, literal(Integer{-1}, {Sort::integer, "l", 0}));
  if (term.type.sort == Sort::integer) result.type.digits = term.type.digits;
  return result;
}

}  // namespace zipflow::detail::scans
