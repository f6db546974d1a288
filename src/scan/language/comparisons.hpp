// Conditions on terms. A literal is brought to the unit of what it is compared with, never the reverse, so it
// costs a row nothing and cannot change the program.
#pragma once

#include "scan/language/builder.hpp"

namespace zipflow::detail::scans {

Term comparison(Builder& builder, std::string_view sign, const Term& left, const Term& right);
Term in_list(Builder& builder, const Term& value, std::span<const Term> items);
// With AND or OR. There is at least one.
Term join(Builder& builder, Operator code, std::span<const Term> conditions);

}  // namespace zipflow::detail::scans
