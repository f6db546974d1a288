// The last step of a pack: the tables that some plan uses are numbered and encoded, and those plans learn
// what the tables have grown into.
#pragma once

#include "base/thread_pool.hpp"
#include "encodings/cost.hpp"
#include "format/footer.hpp"

namespace zipflow::detail {

// Fills in the footer's tables, and returns their chunks.
std::vector<Bytes> encode_shared_tables(Footer& footer, Prices prices, ThreadPool& pool);

}  // namespace zipflow::detail
