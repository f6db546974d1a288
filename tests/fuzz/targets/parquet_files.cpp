// Parquet. The seeds of "parquet_footer" are mostly metadata, and those of "parquet_pages" mostly values.
// Few have checksums, which the format leaves optional. Most changes to a whole file move its pages, which
// the reader soon sees, so "parquet_values" builds a true file around the bytes of one page.
#include "fuzz/target.hpp"
#include "support/parquet_writer.hpp"

namespace zipflow::testing::fuzz {
namespace {

using parquet::cells_of;
using parquet::Column;

constexpr u64 parquet_trailer_size = 8;

bool run_parquet(Input input, Device device) {
  return read_table(to_packed(with_footer_size_swapped<u32>(input, parquet_trailer_size)), device);
}

Block seed_of(const std::vector<Column>& columns, const parquet::Options& options) {
  return with_footer_size_swapped<u32>(to_block(parquet::write(columns, options)), parquet_trailer_size);
}

// Their pages take turns with every encoding that the type can have.
std::vector<Column> column_of_each_type(u64 rows) {
  using namespace parquet;
  const Values few = number_pattern("few values").values(rows, 32);
  const Values sorted = number_pattern("sorted").values(rows, 64);
  const Texts words = text_pattern("words").texts(rows);
  const std::vector of_integers{dictionary, deltas, plain, split};
  const std::vector of_text{dictionary, delta_lengths, plain, delta_prefixes};
  const std::vector of_fixed{dictionary, split, plain, delta_prefixes};
  std::vector<Column> columns{{"few", int32, cells_of(few, 4), of_integers},
                              {"id", int64, cells_of(sorted, 8), of_integers, false},
                              {"note", bytes, cells_of(words), of_text, true, utf8},
                              {"truth", boolean, cells_of(few, 1), {plain, rle}},
                              {"code", fixed_bytes, cells_of(few, 3), of_fixed},
                              {"cents", fixed_bytes, cells_of(few, 3), of_fixed, true, decimal, 7},
                              {"any", bytes, cells_of(few, 2), of_text, true, decimal, 20}};
  for (Column& column : columns) {
    if (column.is_optional) column.cells = with_nulls(column.cells, number_pattern("noise").values(rows, 32));
  }
  return columns;
}

Inputs footer_seeds() {
  const std::vector<Column> columns = column_of_each_type(8);
  Inputs seeds{seed_of(columns, {.has_checksums = true})};
  for (const Column& column : columns) seeds.push_back(seed_of({column}, {.group_rows = 5}));
  return seeds;
}

Inputs pages_seeds() {
  const std::vector<Column> columns = column_of_each_type(160);
  Inputs seeds;
  for (const Column& column : columns) {
    for (const bool is_v2 : {false, true})
      seeds.push_back(seed_of({column}, {.page_rows = 40, .is_v2 = is_v2}));
  }
  seeds.push_back(seed_of({columns[0]}, {.has_packed_levels = true}));
  for (const auto compression : {parquet::snappy, parquet::gzip, parquet::lz4, parquet::zstd}) {
    const u64 frame_bytes = compression == parquet::gzip || compression == parquet::lz4 ? 100 : 0;
    seeds.push_back(seed_of({columns[2]}, {.compression = compression, .frame_bytes = frame_bytes}));
  }
  return seeds;
}

// The settings pick a column, its encoding and its rows.
Packed file_of_one_page(Settings& settings, const decltype(parquet::Options::rewrite)& rewrite) {
  constexpr u64 fewest_rows = 8;
  static const std::vector<Column> columns = column_of_each_type(fewest_rows + 3 * 255);
  Column column = columns[settings.take(1) % columns.size()];
  column.encodings = {column.encodings[settings.take(1) % column.encodings.size()]};
  column.cells.resize(fewest_rows + 3 * settings.take(1));
  const u64 levels = settings.take(1) % 3;
  return parquet::write({column},
                        {.is_v2 = levels == 1, .has_packed_levels = levels == 2, .rewrite = rewrite});
}

bool run_values(Input input, Device device) {
  Settings settings(input);
  const auto rest_of_input = [&](const std::string&) {
    const Block body = settings.rest();
    return std::string(body.begin(), body.end());
  };
  return read_table(file_of_one_page(settings, rest_of_input), device);
}

Inputs values_seeds() {
  const std::vector<Column> columns = column_of_each_type(8);
  Inputs seeds;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    for (std::size_t encoding = 0; encoding < columns[column].encodings.size(); ++encoding) {
      const u8 rows = column % 2 == encoding % 2 ? 10 : 100;
      const Block choice{static_cast<u8>(column), static_cast<u8>(encoding), rows,
                         static_cast<u8>(seeds.size())};
      Settings settings(choice);
      file_of_one_page(settings, [&](const std::string& body) {
        seeds.push_back(concatenated({choice, to_block(body)}));
        return body;
      });
    }
  }
  return seeds;
}

std::string in_base64(Input bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (u64 bit = 0; bit < 8 * bytes.size(); bit += 6) {
    const u32 pair = bytes[bit / 8] << 8 | (bit / 8 + 1 < bytes.size() ? bytes[bit / 8 + 1] : 0);
    text += digits[pair >> (10 - bit % 8) & 63];
  }
  return text;
}

// An input is the IPC message that a footer holds, for the columns above.
bool run_arrow_schema(Input input, Device device) {
  static const std::vector<Column> columns = column_of_each_type(8);
  return read_table(parquet::write(columns, {.arrow_schema = in_base64(input)}), device);
}

// Nothing here writes such a message, so those in tests/fuzz/inputs are what mutations start from.
Inputs arrow_schema_seeds() { return {Block()}; }

}  // namespace

Target parquet_footer_target() { return {"parquet_footer", footer_seeds, run_parquet, false}; }
Target parquet_pages_target() { return {"parquet_pages", pages_seeds, run_parquet}; }
Target parquet_values_target() { return {"parquet_values", values_seeds, run_values}; }
Target arrow_schema_target() { return {"arrow_schema", arrow_schema_seeds, run_arrow_schema, false}; }

}  // namespace zipflow::testing::fuzz
