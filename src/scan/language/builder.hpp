// Adds nodes to a program. What depends only on literals is worked out at once, and a repeat is added once.
#pragma once

#include <map>

#include "scan/language/program.hpp"
#include "scan/language/types.hpp"

namespace zipflow::detail::scans {

inline constexpr u32 max_operations = 2000;

// An expression with its type: a literal, or else a node.
struct Term {
  DataType type;
  Form form = Form::boolean;
  Scalar literal = Null();
  NodeId node = none;

  bool is_literal() const { return node == none; }
  bool has_literal_value() const { return is_literal() && !is_null(literal); }
};

// The form is the value's own.
Term literal(Scalar value, DataType type = {});

class Builder {
 public:
  // With `wide`, decimals are computed in 128 bits, and otherwise in 64.
  Builder(Program& program, bool wide) : program_(program), wide_(wide) {}

  // Of the expression that is being built, for its messages and its overflows.
  Position at;

  Term read(const Read& read, DataType type, bool may_be_null);
  Term key_set(const std::string& name);
  Term call(Operator code, DataType type, std::initializer_list<Term> operands);
  Term test(Operator code, std::initializer_list<Term> operands) {
    return call(code, plain_type(Sort::boolean), operands);
  }

  // The form in which operands of this type meet.
  Form working_form(const DataType& type, bool all_literal);
  // Between the two exact forms.
  Term in_form(const Term& term, Form form);
  NodeId node_of(const Term& term);

 private:
  NodeId add(const Node& node);
  NodeId sole_read_of(const Node& call) const;

  Program& program_;
  bool wide_;
  std::map<std::string, NodeId> known_;
};

}  // namespace zipflow::detail::scans
