// Bringing terms to one type and one form.
#pragma once

#include "scan/language/builder.hpp"

namespace zipflow::detail::scans {

// `type` is one that the term has in common with another.
Term convert(Builder& builder, const Term& term, const DataType& type);
// Converts all to their common type, in one form, and returns that. `action` completes "cannot ... a with b".
DataType unify(Builder& builder, std::span<Term> terms, const char* action);
// A literal of text becomes a date or a timestamp if `other` is one.
Term read_beside(Builder& builder, const Term& term, const DataType& other);

// The term, or a null of that sort. `user` names what needs it.
Term expect_sort(Builder& builder, const Term& term, Sort sort, std::string_view user);
// The same for an exact number with no fraction, as an integer.
Term expect_whole(Builder& builder, const Term& term, std::string_view user);
// A date, or a timestamp's.
Term day_of(Builder& builder, const Term& term, std::string_view user);

// In the unit of a date or a timestamp.
Integer ticks_a_day(const DataType& type);

}  // namespace zipflow::detail::scans
