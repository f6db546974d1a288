// The least and greatest of an array's values, as docs/format.md defines them. Some value must not be null.
#pragma once

#include "encodings/sequences.hpp"
#include "format/footer.hpp"

namespace zipflow::detail {

// A null must repeat a value that is not.
template <class T>
Bounds bounds_of(const Numbers<T>& numbers, bool is_signed);
// With no `validity`, no string is null.
Bounds bounds_of(const Strings& strings, std::span<const u32> validity);

}  // namespace zipflow::detail
