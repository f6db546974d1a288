// A plan in the words that a request takes.
#pragma once

#include <string>

#include "format/footer.hpp"

namespace zipflow::detail {

// Such as "plus(@shipped, rest=for(bitpack))". `columns` and `group` name what references point to.
std::string plan_text(const Plan& plan, std::span<const Field> columns, const RowGroup& group);

}  // namespace zipflow::detail
