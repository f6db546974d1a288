// Telling from a row group's least and greatest values, and its counts of nulls, that a scan can skip it.
#pragma once

#include "format/footer.hpp"
#include "scan/language/query.hpp"

namespace zipflow::detail::scans {

// False only if the conditions hold for none of its rows.
bool may_match(const BoundQuery& bound, const Query& query, const Field& schema, const RowGroup& group);

}  // namespace zipflow::detail::scans
