// Writes Parquet for tests: any encoding on any page, and any number replaced by a lie.
#pragma once

#include <functional>
#include <optional>

#include "support/harness.hpp"

namespace zipflow::testing::parquet {

// The format's numbers.
enum Physical { boolean, int32, int64, int96, float32, float64, bytes, fixed_bytes };
enum Compression { uncompressed, snappy, gzip, lzo, brotli, lz4, zstd, lz4_raw };
enum Encoding { plain, rle = 3, deltas = 5, delta_lengths, delta_prefixes, dictionary, split };
enum Converted { no_annotation = -1, utf8, decimal = 5, int8 = 15 };

// The bytes of a plain value, without a length. A boolean is a byte.
using Cell = std::optional<std::string>;

struct Column {
  std::string name;
  Physical physical = int32;
  std::vector<Cell> cells;
  std::vector<Encoding> encodings{plain};  // its pages take turns with these
  bool is_optional = true;
  Converted converted = no_annotation;
  u32 precision = 0;
};

struct Options {
  Compression compression = uncompressed;
  u64 group_rows = ~u64{0};
  u64 page_rows = 1000;
  bool is_v2 = false;
  bool has_checksums = false;
  bool has_packed_levels = false;  // the deprecated BIT_PACKED
  // For `lz4`, Hadoop's frames of this many bytes, or 0 for a bare block. For `gzip`, members.
  u64 frame_bytes = 0;
  std::string arrow_schema;  // in base64
  // Gets each integer of the footer and the page headers, and gives what is written.
  std::function<i64(std::string_view field, i64 value)> lie;
  // Gets what each data page would compress, and gives what it compresses instead.
  std::function<std::string(const std::string& body)> rewrite = std::identity();
};

// Columns of int64 have statistics.
Packed write(const std::vector<Column>& columns, const Options& options = {});

// The low bytes of each value.
std::vector<Cell> cells_of(const Values& values, u32 width);
std::vector<Cell> cells_of(const Texts& texts);
// Rows whose entry in `valid` is even become null.
std::vector<Cell> with_nulls(std::vector<Cell> cells, const Values& valid);

}  // namespace zipflow::testing::parquet
