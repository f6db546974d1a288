#include "scan/language/conversions.hpp"

#include "scan/language/literals.hpp"
#include "scan/operations/numbers.cuh"

namespace zipflow::detail::scans {
namespace {

Term to_floating(Builder& builder, const Term& term, const DataType& type) {
  const int scale = term.type.scale;
  Term real = term.has_literal_value() ? literal(nearest_double(exact_value(term.literal), scale), type)
                                       : builder.call(Operator::ToReal, type, {term});
  if (!term.has_literal_value() && scale != 0) {
    real = builder.call(scale > 0 ? Operator::Divide : Operator::Multiply, type,
                        {real, literal(nearest_double(1, -std::abs(scale)))});
  }
  return type.sort == Sort::single ? builder.call(Operator::RoundToFloat, type, {real}) : real;
}

Term times(Builder& builder, const Term& term, Wide factor, const DataType& type) {
  const Form form = builder.working_form(type, term.is_literal());
  return builder.call(Operator::Multiply, type,
                      {builder.in_form(term, form), builder.in_form(literal(factor), form)});
}

}  // namespace

Integer ticks_a_day(const DataType& type) {
  return type.sort == Sort::date ? 1 : seconds_a_day * power_of_ten(type.scale);
}

Term convert(Builder& builder, const Term& term, const DataType& type) {
  const DataType& from = term.type;
  if (from.sort == Sort::null) return literal(Null(), type);
  if (from.is_exact() && type.is_floating()) return to_floating(builder, term, type);
  if (from.is_exact() && type.scale != from.scale) {
    if (type.scale - from.scale > static_cast<int>(simt::most_digits))
      refuse(builder.at, "scales of {} and {} are too far apart", from.scale, type.scale);
    return times(builder, term, power_of_ten(type.scale - from.scale), type);
  }
  if (from.is_moment() && ticks_a_day(type) != ticks_a_day(from))
    return times(builder, term, ticks_a_day(type) / ticks_a_day(from), type);
  return {type, term.form, term.literal, term.node};
}

Term read_beside(Builder& builder, const Term& term, const DataType& other) {
  if (!other.is_moment() || !term.type.is_string() || !term.has_literal_value()) return term;
  return moment_literal(std::get<std::string>(term.literal), builder.at);
}

DataType unify(Builder& builder, std::span<Term> terms, const char* action) {
  const auto moment = std::ranges::find_if(terms, [](const Term& term) { return term.type.is_moment(); });
  DataType type;
  for (Term& term : terms) {
    if (moment != terms.end()) term = read_beside(builder, term, moment->type);
    const std::optional<DataType> common = &term == terms.data() ? term.type : common_type(type, term.type);
    if (!common) refuse(builder.at, "cannot {} {} with {}", action, type.name(), term.type.name());
    type = *common;
  }
  const Form form = builder.working_form(type, std::ranges::all_of(terms, &Term::is_literal));
  for (Term& term : terms) term = builder.in_form(convert(builder, term, type), form);
  return type;
}

Term expect_sort(Builder& builder, const Term& term, Sort sort, std::string_view user) {
  const DataType type = plain_type(sort);
  if (term.type.sort == Sort::null) return literal(Null(), type);
  if (term.type.sort != sort && !(type.is_string() && term.type.is_string()))
    refuse(builder.at, "{} needs {}, not {}", user, type.name(), term.type.name());
  return term;
}

Term expect_whole(Builder& builder, const Term& term, std::string_view user) {
  return term.type.is_whole() ? builder.in_form(term, Form::integer)
                              : expect_sort(builder, term, Sort::integer, user);
}

Term day_of(Builder& builder, const Term& term, std::string_view user) {
  const Term moment = read_beside(builder, term, plain_type(Sort::date));
  if (moment.type.sort != Sort::timestamp) return expect_sort(builder, moment, Sort::date, user);
  return builder.call(Operator::FloorDivide, plain_type(Sort::date),
                      {moment, literal(ticks_a_day(moment.type))});
}

}  // namespace zipflow::detail::scans
