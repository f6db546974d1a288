#include "scan/language/builder.hpp"

namespace zipflow::detail::scans {
namespace {

std::string identity_of(const Operation& operation, std::initializer_list<Term> operands) {
  std::string identity = fmt::format("call {}", static_cast<const void*>(&operation));
  for (const Term& operand : operands) {
    const std::string packed = pack_scalars({&operand.literal, 1});
    identity += fmt::format(" {} {} {} {}", operand.node, operand.literal.index(), packed.size(), packed);
  }
  return identity;
}

}  // namespace

Term literal(Scalar value, DataType type) {
  const Form form = is_null(value) ? type.form() : static_cast<Form>(value.index());
  return {std::move(type), form, std::move(value)};
}

NodeId Builder::add(const Node& node) {
  program_.nodes.push_back(node);
  return program_.nodes.size() - 1;
}

Term Builder::read(const Read& read, DataType type, bool may_be_null) {
  const auto [known, is_new] = known_.try_emplace(fmt::format("read {} {}", read.column, read.as_stored));
  if (is_new) {
    known->second = add({Node::Kind::read, read.form, may_be_null, static_cast<u32>(program_.reads.size())});
    program_.nodes.back().sole_read = read.as_stored ? none : known->second;
    program_.reads.push_back(read);
  }
  return {std::move(type), read.form, Null(), known->second};
}

Term Builder::key_set(const std::string& name) {
  const auto [known, is_new] = known_.try_emplace("keys " + name);
  if (is_new) {
    program_.key_sets.emplace_back(program_.constants.size(), name);
    known->second = node_of(literal(std::string()));
  }
  return {{}, Form::text, Null(), known->second};
}

// Equal literals get a node each, or the graph would depend on their being equal.
NodeId Builder::node_of(const Term& term) {
  if (!term.is_literal()) return term.node;
  program_.constants.push_back(term.literal);
  return add({Node::Kind::constant, term.form, is_null(term.literal),
              static_cast<u32>(program_.constants.size() - 1)});
}

NodeId Builder::sole_read_of(const Node& call) const {
  const Operator code = call.operation->code;
  if (code == Operator::IsNull || code == Operator::Choose) return none;
  NodeId sole = none;
  for (const NodeId id : call.operands()) {
    const Node& operand = program_.nodes[id];
    // A constant that is not null may settle an AND or an OR.
    if (operand.kind == Node::Kind::constant && (operand.may_be_null || !call.operation->sees_states))
      continue;
    if (operand.sole_read == none || (sole != none && sole != operand.sole_read)) return none;
    sole = operand.sole_read;
  }
  return sole;
}

Term Builder::call(Operator code, DataType type, std::initializer_list<Term> operands) {
  std::vector<Form> forms;
  std::vector<const Scalar*> literals;
  for (const Term& operand : operands) {
    forms.push_back(operand.form);
    literals.push_back(&operand.literal);
  }
  const Operation& operation = find_operation(code, forms);
  // An overflow stays in the program, since it is an error only where the value is used.
  if (std::ranges::all_of(operands, &Term::is_literal)) {
    if (std::optional<Scalar> value = operation.fold(literals))
      return {std::move(type), operation.result, std::move(*value)};
  }
  const auto [known, is_new] = known_.try_emplace(identity_of(operation, operands));
  if (is_new) {
    if (program_.calls.size() == max_operations)
      fail_at(at, ErrorCode::unsupported, "the query has more than {} operations", max_operations);
    Node node{Node::Kind::call, operation.result, code == Operator::Quotient || code == Operator::Remainder,
              static_cast<u32>(program_.calls.size()), &operation};
    std::ranges::transform(operands, node.operand_ids.begin(),
                           [&](const Term& term) { return node_of(term); });
    for (const NodeId id :
         node.operands().subspan(code == Operator::Choose || code == Operator::IsNull ? 1 : 0))
      node.may_be_null |= program_.nodes[id].may_be_null;
    node.sole_read = sole_read_of(node);
    program_.calls.push_back(at);
    known->second = add(node);
  }
  return {std::move(type), operation.result, Null(), known->second};
}

Form Builder::working_form(const DataType& type, bool all_literal) {
  if (type.sort != Sort::decimal || wide_ || all_literal) return type.form();
  program_.is_narrow = true;
  return Form::integer;
}

Term Builder::in_form(const Term& term, Form form) {
  if (term.form == form) return term;
  return call(form == Form::wide ? Operator::Widen : Operator::Narrow, term.type, {term});
}

}  // namespace zipflow::detail::scans
