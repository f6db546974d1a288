#include "scan/language/query.hpp"

#include <charconv>
#include <set>

#include "base/utf8.hpp"
#include "scan/language/arithmetic.hpp"
#include "scan/language/binder.hpp"
#include "scan/language/conversions.hpp"

namespace zipflow::detail::scans {
namespace {

bool has_aggregate(const Syntax& syntax) {
  return is_aggregate(syntax) || std::ranges::any_of(syntax.operands, has_aggregate);
}

std::vector<Item> with_stars_expanded(std::vector<Item> items, const Field& schema) {
  std::vector<Item> expanded;
  for (Item& item : items) {
    if (item.expression.kind != Syntax::Kind::star) {
      expanded.push_back(std::move(item));
      continue;
    }
    for (u32 column = 0; column < schema.children.size(); ++column) {
      expanded.push_back({{.kind = Syntax::Kind::column,
                           .text = schema.children[column].name,
                           .position = item.expression.position,
                           .column = column}});
    }
  }
  return expanded;
}

class QueryBinder {
 public:
  QueryBinder(const Query& query, const Columns& columns, BindOptions options)
      : query_(query), columns_(columns), options_(options) {}

  BoundQuery bind() && {
    std::vector<Item> items = parse_clause("select", query_.select, true);
    const std::vector<Item> filter = parse_clause("where", query_.where, false);
    std::vector<Item> keys = parse_clause("group_by", query_.group_by, false);
    if (items.empty()) items = keys.empty() ? parse_clause("select", "*", true) : keys;
    items = with_stars_expanded(std::move(items), columns_.schema);

    if (filter.size() > 1)
      refuse(filter[1].expression.position, "conditions are joined by AND or OR, not by commas");
    for (const Item& item : filter) add_conditions(item.expression);
    require_few_columns(bound_.conditions);
    bound_.schema.set_format("+s");
    if (!keys.empty() || std::ranges::any_of(items, has_aggregate, &Item::expression)) {
      for (Item& key : keys) key.expression = meaning_of_key(key.expression, items);
      bind_groups(items, keys);
    } else {
      for (const Item& item : items) bind_output(item);
    }
    return std::move(bound_);
  }

 private:
  std::optional<Term> in_row(const Syntax& syntax) {
    if (is_aggregate(syntax))
      refuse(syntax.position, "an aggregate can stand only in select, and not inside another");
    if (syntax.kind != Syntax::Kind::column) return std::nullopt;
    return columns_.value(rows_, columns_.find(syntax));
  }

  void add_conditions(const Syntax& syntax) {
    if (syntax.kind == Syntax::Kind::all) {
      for (const Syntax& operand : syntax.operands) add_conditions(operand);
    } else {
      bound_.conditions.push_back(
          rows_.node_of(expect_sort(rows_, binder_.bind(syntax), Sort::boolean, "a condition")));
    }
  }

  void require_few_columns(std::span<const NodeId> roots) const {
    const Program& program = bound_.program;
    const auto is_read = [&](NodeId id) { return program.nodes[id].kind == Node::Kind::read; };
    if (std::ranges::count_if(program.needed_by(roots), is_read) > max_columns_together)
      fail_at(rows_.at, ErrorCode::unsupported, "more than {} columns are used together",
              max_columns_together);
  }

  bool narrows(const std::string& format) const {
    const Type type = parse_type(format);
    return options_.narrow_decimals && type.number == NumberClass::decimal && type.width > sizeof(u64);
  }

  std::string name_of(const Item& item) const {
    if (!item.name.empty()) return item.name;
    if (item.expression.kind == Syntax::Kind::column)
      return columns_.schema.children[columns_.find(item.expression)].name;
    return is_utf8(item.text) ? printable(item.text) : fmt::format("column{}", bound_.outputs.size() + 1);
  }

  void add_output(const Item& item, Field field, NodeId node) {
    field.name = name_of(item);
    bound_.schema.children.push_back(std::move(field));
    bound_.outputs.push_back(node);
  }

  void add_computed(const Item& item, Builder& builder, Term term) {
    constexpr int narrow_digits = 18;
    builder.at = item.expression.position;
    if (term.type.is_interval()) refuse(builder.at, "an interval can only be added to a date or a timestamp");
    if (term.type.sort == Sort::null) term = literal(Null());
    // The day of a timestamp or of a date64 can be beyond a date32.
    if (term.type.sort == Sort::date) term = bounded(builder, term, INT32_MIN, INT32_MAX, term.type);
    if (narrows(term.type.format)) {
      const Integer most = power_of_ten(narrow_digits) - 1;
      term.type.format =
          fmt::format("d:{},{},64", std::min(term.type.digits, narrow_digits), term.type.scale);
      term = bounded(builder, term, -most, most, term.type);
    }
    if (term.form == Form::real)
      term = builder.call(term.type.sort == Sort::single ? Operator::FloatBits : Operator::DoubleBits,
                          term.type, {term});
    Field field{.flags = ARROW_FLAG_NULLABLE};
    field.set_format(term.type.format);
    add_output(item, std::move(field), builder.node_of(term));
  }

  void bind_output(const Item& item) {
    rows_.at = item.expression.position;
    if (item.expression.kind == Syntax::Kind::column) {
      const u32 column = columns_.find(item.expression);
      Field field = columns_.schema.children[column];
      if (field.type.layout == Layout::view) field.set_format(type_of(field).format);
      if (!narrows(field.format))
        return add_output(item, std::move(field), rows_.node_of(columns_.stored(rows_, column)));
    }
    add_computed(item, rows_, binder_.bind(item.expression));
    require_few_columns({&bound_.outputs.back(), 1});
  }

  // A column's name comes before a name from `select`.
  Syntax meaning_of_key(const Syntax& key, std::span<const Item> items) const {
    if (key.kind == Syntax::Kind::number) {
      std::size_t place = 0;
      const char* end = key.text.data() + key.text.size();
      if (std::from_chars(key.text.data(), end, place).ptr != end || place < 1 || place > items.size())
        refuse(key.position, "a number here is a place in select, from 1 to {}", items.size());
      return items[place - 1].expression;
    }
    if (key.kind != Syntax::Kind::column || columns_.look_up(key)) return key;
    const auto named = std::ranges::find(items, lower_case(key.text),
                                         [](const Item& item) { return lower_case(item.name); });
    return named == items.end() ? key : named->expression;
  }

  bool is_same(const Syntax& a, const Syntax& b) const {
    if (a.kind != b.kind) return false;
    if (a.kind == Syntax::Kind::column) return columns_.find(a) == columns_.find(b);
    return a.text == b.text &&
           std::ranges::equal(a.operands, b.operands,
                              [&](const Syntax& x, const Syntax& y) { return is_same(x, y); });
  }

  std::optional<Term> argument_of(const Syntax& call) {
    const bool counts = call.text == "count";
    if (counts && call.operands.empty()) return std::nullopt;
    if (call.operands.size() != 1)
      refuse(call.position, "{} takes 1 argument, not {}", call.text, call.operands.size());
    if (counts && call.operands[0].kind == Syntax::Kind::star) return std::nullopt;
    return binder_.bind(call.operands[0]);
  }

  void bind_groups(std::span<const Item> items, std::span<const Item> keys) {
    AggregationBuilder aggregation(bound_.aggregation.emplace(), rows_, bound_.program);
    if (keys.size() > max_columns_together)
      fail_at(keys.back().expression.position, ErrorCode::unsupported, "there are more than {} keys",
              max_columns_together);
    std::vector<Term> key_terms;
    for (const Item& key : keys) key_terms.push_back(aggregation.add_key(binder_.bind(key.expression)));
    Binder in_group(aggregation.groups(), query_, [&](const Syntax& syntax) -> std::optional<Term> {
      for (std::size_t k = 0; k < keys.size(); ++k) {
        if (is_same(syntax, keys[k].expression)) return key_terms[k];
      }
      if (is_aggregate(syntax)) return aggregation.add_aggregate(syntax, argument_of(syntax));
      if (syntax.kind != Syntax::Kind::column) return std::nullopt;
      refuse(syntax.position, "column {} must be in group_by, or inside an aggregate",
             in_quotes(columns_.schema.children[columns_.find(syntax)].name));
    });
    for (const Item& item : items) add_computed(item, aggregation.groups(), in_group.bind(item.expression));
    require_few_columns(bound_.results());
  }

  const Query& query_;
  const Columns& columns_;
  BindOptions options_;
  BoundQuery bound_;
  Builder rows_{bound_.program, options_.wide};
  Binder binder_{rows_, query_, [this](const Syntax& syntax) { return in_row(syntax); }};
};

}  // namespace

std::vector<NodeId> BoundQuery::results() const {
  if (!aggregation) return outputs;
  std::vector<NodeId> nodes = aggregation->keys;
  for (const Measure& measure : aggregation->measures) nodes.push_back(measure.node);
  return nodes;
}

std::vector<NodeId> BoundQuery::roots() const {
  std::vector<NodeId> nodes = results();
  nodes.insert(nodes.end(), conditions.begin(), conditions.end());
  return nodes;
}

std::vector<u32> BoundQuery::columns() const {
  std::set<u32> found;
  for (const NodeId id : program.needed_by(roots())) {
    if (program.nodes[id].kind == Node::Kind::read) found.insert(program.read_of(id).column);
  }
  return {found.begin(), found.end()};
}

BoundQuery bind_query(const Query& query, const Columns& columns, BindOptions options) {
  return QueryBinder(query, columns, options).bind();
}

std::optional<LoadOptions> as_load(const Query& query, const Field& schema, LoadOptions options) {
  const auto is_nested = [](const Field& field) { return type_of(field).sort == Sort::nested; };
  if (std::ranges::none_of(schema.children, is_nested) ||
      !parse_clause("where", query.where, false).empty() ||
      !parse_clause("group_by", query.group_by, false).empty())
    return std::nullopt;
  options.views_as_offsets = true;
  std::vector<Item> items = parse_clause("select", query.select, true);
  if (items.empty() || (items.size() == 1 && items[0].expression.kind == Syntax::Kind::star)) return options;
  const Columns columns(schema);
  bool has_nested = false;
  options.columns.emplace();
  for (const Item& item : with_stars_expanded(std::move(items), schema)) {
    if (item.expression.kind != Syntax::Kind::column || !item.name.empty()) return std::nullopt;
    const Field& field = schema.children[columns.find(item.expression)];
    options.columns->push_back(field.name);
    has_nested |= is_nested(field);
  }
  return has_nested ? std::optional(std::move(options)) : std::nullopt;
}

}  // namespace zipflow::detail::scans
