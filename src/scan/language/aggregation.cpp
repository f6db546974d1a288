#include "scan/language/aggregation.hpp"

#include "scan/language/conversions.hpp"
#include "scan/operations/sums.cuh"

namespace zipflow::detail::scans {
namespace {

// True is 1 and false 0.
Term as_number(Builder& builder, const Term& condition) {
  const DataType type = plain_type(Sort::integer);
  const Term known =
      builder.call(Operator::Choose, type, {condition, literal(Integer{1}), literal(Integer{0})});
  return builder.call(Operator::Choose, type,
                      {builder.test(Operator::IsNull, {condition}), literal(Null(), type), known});
}

u32 counters_of_sum(Form form) {
  return form == Form::real   ? simt::real_counters
         : form == Form::wide ? simt::wide_limbs
                              : simt::integer_limbs;
}

}  // namespace

// What sorts and groups as the term does, and is an exact number or text.
Term AggregationBuilder::ordered(const Term& term, std::string_view user) {
  if (term.type.sort == Sort::opaque || term.type.is_interval())
    refuse(rows_.at, "{} does not take {}", user, term.type.name());
  if (term.form == Form::real) return rows_.call(Operator::Ordinal, term.type, {term});
  if (term.form == Form::boolean) return as_number(rows_, term);
  return term.form == Form::wide ? rows_.in_form(term, rows_.working_form(term.type, false)) : term;
}

Term AggregationBuilder::read_ordered(u32 column, Form form, const DataType& type) {
  if (type.sort == Sort::null) return literal(Null());
  Term read = groups_.read({column, form}, type, true);
  if (type.is_floating()) return groups_.call(Operator::FromOrdinal, type, {read});
  return type.sort == Sort::boolean ? groups_.test(Operator::Equal, {read, literal(Integer{1})}) : read;
}

Term AggregationBuilder::summable(const Term& term, std::string_view user) {
  if (term.type.is_floating()) return term;
  if (!term.type.is_exact() && term.form != Form::boolean)
    refuse(rows_.at, "{} needs a number, not {}", user, term.type.name());
  return ordered(term, user);
}

u32 AggregationBuilder::measure(Measure::Kind kind, NodeId node) {
  std::vector<Measure>& all = aggregation_.measures;
  const auto same =
      std::ranges::find_if(all, [&](const Measure& one) { return one.kind == kind && one.node == node; });
  if (same != all.end()) return same - all.begin();
  const u32 counters = kind == Measure::Kind::sum ? counters_of_sum(program_.nodes[node].form) : 1;
  all.push_back({kind, node, aggregation_.counters, counters});
  aggregation_.counters += counters;
  return all.size() - 1;
}

Term AggregationBuilder::add_key(const Term& term) {
  const Term key = ordered(term, "group_by");
  aggregation_.keys.push_back(rows_.node_of(key));
  groups_.at = rows_.at;
  return read_ordered(aggregation_.keys.size() - 1, key.form, term.type);
}

Term AggregationBuilder::add_aggregate(const Syntax& call, const std::optional<Term>& argument) {
  if (aggregation_.aggregates.size() == max_aggregates)
    fail_at(call.position, ErrorCode::unsupported, "the query has more than {} aggregates", max_aggregates);
  rows_.at = groups_.at = call.position;
  const std::string& name = call.text;
  const u32 column = aggregation_.keys.size() + aggregation_.aggregates.size();
  Aggregate& aggregate = aggregation_.aggregates.emplace_back(
      Aggregate{.kind = Aggregate::Kind::count, .position = call.position});
  const bool is_extreme = name == "min" || name == "max";
  NodeId node = none;
  if (argument) {
    node = rows_.node_of(name == "count" ? *argument
                         : is_extreme    ? ordered(*argument, name)
                                         : summable(*argument, name));
    // Even a count of what is never null must meet its overflows.
    const bool must_run = name == "count" && program_.nodes[node].kind == Node::Kind::call;
    if (program_.nodes[node].may_be_null || must_run)
      aggregate.counter = aggregation_.measures[measure(Measure::Kind::count, node)].counter;
  }
  if (name == "count") return groups_.read({column, Form::integer}, plain_type(Sort::integer), false);

  const Form form = program_.nodes[node].form;
  if (is_extreme) {
    aggregate.kind = Aggregate::Kind::extreme;
    aggregate.measure = measure(name == "min" ? Measure::Kind::least : Measure::Kind::greatest, node);
    return read_ordered(column, form, argument->type);
  }
  aggregate.kind = name == "sum" ? Aggregate::Kind::sum : Aggregate::Kind::average;
  aggregate.measure = measure(Measure::Kind::sum, node);
  aggregate.scale = argument->type.scale;
  const DataType type = name == "avg" || form == Form::real
                            ? plain_type(Sort::real)
                            : decimal_type(simt::most_digits, aggregate.scale);
  return groups_.read({column, type.form()}, type, true);
}

}  // namespace zipflow::detail::scans
