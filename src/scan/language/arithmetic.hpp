// The types that arithmetic gives, and the operations that it takes.
#pragma once

#include "scan/language/builder.hpp"

namespace zipflow::detail::scans {

Term arithmetic(Builder& builder, std::string_view sign, const Term& left, const Term& right);
Term negate(Builder& builder, const Term& term);
// The same value as that type, or an overflow if it is beyond `most` or below `least`.
Term bounded(Builder& builder, const Term& term, Integer least, Integer most, const DataType& type);

}  // namespace zipflow::detail::scans
