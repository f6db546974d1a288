// Comparing arrays: by what their rows mean, or byte for byte.
#pragma once

#include <gtest/gtest.h>

#include "support/data.hpp"

namespace zipflow::testing {

using Verdict = ::testing::AssertionResult;

// A hash of each row's value, whatever its offset, its type's width, its dictionary or the junk under its
// nulls. Throws std::logic_error if an offset, a view or an index is out of range.
Values row_hashes(const Data& data);

// The rows of `actual` are those of `batches`, end to end, and its null counts are exact.
Verdict has_rows(const Data& actual, const std::vector<Data>& batches);
// For arrays of any type. Their schemas are the same too.
Verdict is_same_array(const Data& actual, const Data& expected);
Verdict same_bytes(const Data& actual, const Data& expected);
// Names, formats, flags and metadata, at every depth.
std::string schema_text(const Data& data);

}  // namespace zipflow::testing
