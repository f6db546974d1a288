#include "scan/language/comparisons.hpp"

#include "scan/language/conversions.hpp"
#include "scan/operations/numbers.cuh"

namespace zipflow::detail::scans {
namespace {

// Beyond any number of 38 digits, and one short of overflowing.
constexpr auto beyond = static_cast<Wide>(~simt::u128{0} >> 1) - 1;

// The whole numbers on either side of a value, which are equal if it is one.
struct Neighbours {
  Wide floor;
  Wide ceiling;

  void multiply(Wide factor) {
    floor = ceiling = floor > beyond / factor ? beyond : floor < -beyond / factor ? -beyond : floor * factor;
  }
  void divide(Wide divisor) {
    floor = simt::FloorDivide::of(floor, divisor).value;
    ceiling = -simt::FloorDivide::of(-ceiling, divisor).value;
  }
};

bool is_bound_for(const Term& bound, const Term& value) {
  return bound.has_literal_value() && ((bound.type.is_exact() && value.type.is_exact()) ||
                                       (bound.type.is_moment() && value.type.is_moment()));
}

Neighbours in_unit_of(const DataType& type, const Term& bound) {
  Neighbours both{exact_value(bound.literal), exact_value(bound.literal)};
  if (bound.type.sort == Sort::date) both.multiply(seconds_a_day);
  for (int scale = bound.type.scale; scale < type.scale; ++scale) both.multiply(10);
  for (int scale = bound.type.scale; scale > type.scale; --scale) both.divide(10);
  if (type.sort == Sort::date) both.divide(seconds_a_day);
  return both;
}

Term within(Builder& builder, const Term& value, Wide least, Wide most) {
  if (value.form == Form::integer) {
    least = std::max<Wide>(least, INT64_MIN);
    most = std::min<Wide>(most, INT64_MAX);
  }
  if (least > most) std::tie(least, most) = std::pair(1, 0);
  return builder.test(Operator::Within, {value, builder.in_form(literal(least), value.form),
                                         builder.in_form(literal(most), value.form)});
}

// Which ways the left may lie from the right.
struct Order {
  bool less;
  bool equal;
  bool greater;
};

Term compare_with_bound(Builder& builder, Order order, const Term& value, const Term& bound) {
  const auto [floor, ceiling] = in_unit_of(value.type, bound);
  return within(builder, value,
                order.less    ? -beyond - 2
                : order.equal ? ceiling
                              : floor + 1,
                order.greater ? beyond + 1
                : order.equal ? floor
                              : ceiling - 1);
}

Term compare(Builder& builder, Order order, const Term& left, const Term& right) {
  if (order.less && order.greater)
    return builder.test(Operator::Not, {compare(builder, {false, true, false}, left, right)});
  if (is_bound_for(right, left)) return compare_with_bound(builder, order, left, right);
  if (is_bound_for(left, right))
    return compare_with_bound(builder, {order.greater, order.equal, order.less}, right, left);
  std::array terms{left, right};
  unify(builder, terms, "compare");
  if (order.less == order.greater) return builder.test(Operator::Equal, {terms[0], terms[1]});
  const int lesser = order.less == order.equal ? 1 : 0;
  const Term less = builder.test(Operator::Less, {terms[lesser], terms[1 - lesser]});
  return order.equal ? builder.test(Operator::Not, {less}) : less;
}

// Adds a literal to the list in the value's form, unless no value can equal it. False if it needs a
// comparison of its own.
bool add_to_list(Builder& builder, const Term& value, const Term& item, std::vector<Scalar>& list) {
  if (is_bound_for(item, value)) {
    const auto [floor, ceiling] = in_unit_of(value.type, item);
    if (floor != ceiling) return true;
    if (value.form == Form::wide) list.emplace_back(floor);
    if (value.form == Form::integer && floor == static_cast<Integer>(floor))
      list.emplace_back(static_cast<Integer>(floor));
    return true;
  }
  const std::optional<DataType> common = common_type(value.type, item.type);
  if (!item.has_literal_value() || !common || common->form() != value.form || value.type.sort == Sort::null)
    return false;
  list.push_back(convert(builder, item, *common).literal);
  return true;
}

}  // namespace

Term comparison(Builder& builder, std::string_view sign, const Term& left, const Term& right) {
  const bool differs = sign == "!=" || sign == "<>";
  const Order order{differs || sign[0] == '<', !differs && sign.back() == '=', differs || sign[0] == '>'};
  return compare(builder, order, read_beside(builder, left, right.type),
                 read_beside(builder, right, left.type));
}

Term in_list(Builder& builder, const Term& value, std::span<const Term> items) {
  std::vector<Scalar> list;
  std::vector<Term> tests;
  for (const Term& item : items) {
    if (item.is_literal() && is_null(item.literal)) {
      tests.push_back(literal(Null(), plain_type(Sort::boolean)));
    } else if (!add_to_list(builder, value, read_beside(builder, item, value.type), list)) {
      tests.push_back(comparison(builder, "=", value, item));
    }
  }
  if (tests.size() < items.size()) {
    std::ranges::sort(list, is_less);
    list.insert(list.begin(), static_cast<Integer>(list.size()));
    tests.insert(tests.begin(), builder.test(Operator::Listed, {value, literal(pack_scalars(list))}));
  }
  return join(builder, Operator::Or, tests);
}

// As a balanced tree, so that a long chain is not deep.
Term join(Builder& builder, Operator code, std::span<const Term> conditions) {
  if (conditions.size() == 1) return conditions[0];
  const std::size_t half = conditions.size() / 2;
  return builder.test(
      code, {join(builder, code, conditions.first(half)), join(builder, code, conditions.subspan(half))});
}

}  // namespace zipflow::detail::scans
