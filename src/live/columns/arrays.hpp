// Arrow arrays across the link, as runs. The arrays have passed `check_tree`, and devices are not automatic.
// A result has an offset of 0 and its number of nulls at every depth, and no validity where there are none.
#pragma once

#include "runtime/loader.hpp"
#include "zipflow/transfer.hpp"

namespace zipflow::detail {

// Joins arrays of one type from host memory, end to end. Offsets that would overflow are widened.
BatchState upload_arrays(Field schema, std::span<const ArrowArray* const> arrays, Device device,
                         const TransferOptions& options);

BatchState download_array(Field schema, const ArrowArray& array, Device device,
                          const TransferOptions& options);
// From a GPU, with every buffer as it is.
BatchState download_batch(const BatchState& batch);

}  // namespace zipflow::detail
