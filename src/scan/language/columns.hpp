// The table's columns as terms.
#pragma once

#include <unordered_map>

#include "scan/language/builder.hpp"
#include "scan/language/syntax.hpp"

namespace zipflow::detail::scans {

class Columns {
 public:
  explicit Columns(const Field& table, std::function<bool(u32 column)> may_have_nulls = nullptr);

  const Field& schema;

  // By its very name, or else in another case.
  std::optional<u32> look_up(const Syntax& name) const;
  u32 find(const Syntax& name) const;

  Term value(Builder& builder, u32 column) const;
  // For passing it on unchanged.
  Term stored(Builder& builder, u32 column) const;

 private:
  std::function<bool(u32 column)> may_have_nulls_;
  std::unordered_multimap<std::string, u32> by_name_;  // in lower case
};

}  // namespace zipflow::detail::scans
