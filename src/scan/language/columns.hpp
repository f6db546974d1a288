// The table's columns as terms.
#pragma once

#include "scan/language/builder.hpp"
#include "scan/language/syntax.hpp"

namespace zipflow::detail::scans {

struct Columns {
  const Field& schema;
  std::function<bool(u32 column)> may_have_nulls;

  // By its very name, or else in another case.
  std::optional<u32> look_up(const Syntax& name) const;
  u32 find(const Syntax& name) const;

  Term value(Builder& builder, u32 column) const;
  // For passing it on unchanged.
  Term stored(Builder& builder, u32 column) const;
};

}  // namespace zipflow::detail::scans
