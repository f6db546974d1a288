// An Arrow array as a plain value, and builders for it. Tests pack one of these, and read a load into
// another.
#pragma once

#include <string>
#include <vector>

#include "base/numbers.hpp"
#include "zipflow/arrow_c.h"

namespace zipflow::testing {

using namespace detail;

using Block = std::vector<u8>;
using Values = std::vector<u64>;
using Texts = std::vector<std::string>;

// Its members mean what they do in ArrowSchema and ArrowArray. An empty buffer is a null pointer.
struct Data {
  std::string name;
  std::string format;
  u64 length = 0;
  std::vector<Block> buffers;
  std::vector<Data> children;
  std::vector<Data> dictionary;
  u64 offset = 0;
  i64 null_count = -1;
  std::string metadata;
  i64 flags = ARROW_FLAG_NULLABLE;
};

// Each value truncated or sign-extended to `width` bytes.
Block block_of(const Values& values, u32 width);

// Any number type, or booleans from the lowest bits.
Data numbers(const std::string& name, const std::string& format, const Values& values);
// Any string, binary, view or fixed-size binary type.
Data strings(const std::string& name, const std::string& format, const Texts& texts);
// A list, a large list or a map.
Data list(const std::string& name, const std::string& format, const Values& lengths, Data items);
Data structure(const std::string& name, u64 length, std::vector<Data> children);
// A record batch of at least one column.
Data table_of(std::vector<Data> columns);

// Rows whose entry in `valid` is even become null, and keep what they held.
Data with_nulls(Data data, const Values& valid);
Data with_dictionary(Data indices, Data values);
Data slice(Data data, u64 offset, u64 length);

}  // namespace zipflow::testing
