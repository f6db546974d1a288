// Turns syntax into terms.
#pragma once

#include "scan/language/builder.hpp"
#include "scan/language/syntax.hpp"
#include "zipflow/scan.hpp"

namespace zipflow::detail::scans {

bool is_aggregate(const Syntax& syntax);

class Binder {
 public:
  // Sees each expression before its operands. It must give a term for every column and aggregate, or refuse.
  using Scope = std::function<std::optional<Term>(const Syntax&)>;

  Binder(Builder& builder, const Query& query, Scope scope)
      : builder_(builder), query_(query), scope_(std::move(scope)) {}

  Term bind(const Syntax& syntax);

 private:
  std::optional<Term> bind_leaf(const Syntax& syntax);
  Term combine(const Syntax& syntax, std::span<Term> operands);
  Term function(const Syntax& syntax, std::span<Term> arguments);
  Term cast(const std::string& type, const Term& term);
  Term like(std::span<const Term> operands);
  Term member(const Term& key, const Syntax& set);
  // Conditions and results in turn, and a last result.
  Term choice(std::span<const Term> operands);

  Builder& builder_;
  const Query& query_;
  Scope scope_;
};

}  // namespace zipflow::detail::scans
