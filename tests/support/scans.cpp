#include "support/scans.hpp"

#include <fmt/format.h>

#include "support/compression.hpp"

namespace zipflow::testing {
namespace {

bool bit_in(const Block& bitmap, u64 row) { return (bitmap[row / 8] >> row % 8 & 1) != 0; }

std::string number_text(const Type& type, const u8* bytes) {
  if (type.number == NumberClass::floating)
    return type.width == 4 ? fmt::to_string(load_at<float>(bytes)) : fmt::to_string(load_at<double>(bytes));
  const u32 width = std::min(type.width, 16U);
  __int128 value = type.number != NumberClass::unsigned_integer && bytes[width - 1] >= 0x80 ? -1 : 0;
  std::memcpy(&value, bytes, width);
  std::string digits = fmt::format("{:0{}}", value < 0 ? -value : value, std::max(type.scale, 0) + 1);
  if (type.scale > 0) digits.insert(digits.size() - type.scale, ".");
  return (value < 0 ? "-" : "") + digits;
}

std::string cell_text(const Data& column, u64 row) {
  const Type type = parse_type(column.format);
  if (type.layout == Layout::null || (!column.buffers[0].empty() && !bit_in(column.buffers[0], row)))
    return "null";
  if (type.layout == Layout::boolean) return bit_in(column.buffers[1], row) ? "true" : "false";
  const u8* entry = column.buffers[1].data() + row * type.width;
  if (type.layout == Layout::fixed_binary) return {entry, entry + type.width};
  if (type.layout == Layout::binary)
    return {column.buffers[2].data() + load_at<u32>(entry),
            column.buffers[2].data() + load_at<u32>(entry + type.width)};
  const std::string number = number_text(type, entry);
  return column.dictionary.empty() ? number : cell_text(column.dictionary[0], std::stoull(number));
}

Data checked_result(const std::function<Batch(Device)>& scan_on, Device device) {
  Data data = read_batch(scan_on(device));
  if (device != Device::cpu()) {
    const Data expected = read_batch(scan_on(Device::cpu()));
    EXPECT_EQ(schema_text(data), schema_text(expected));
    EXPECT_TRUE(same_bytes(data, expected));
  }
  return data;
}

}  // namespace

Texts lines_of(const Data& table) {
  Texts lines(table.length);
  for (const Data& column : table.children) {
    const char* separator = &column == table.children.data() ? "" : "|";
    for (u64 row = 0; row < table.length; ++row) lines[row].append(separator).append(cell_text(column, row));
  }
  return lines;
}

Values bits_of(const std::vector<double>& values) {
  return values_of(values.size(), [&](u64 row, u64) { return std::bit_cast<u64>(values[row]); });
}

Sample orders(u64 rows, u64 group_rows) {
  const auto each = [&](auto value) {
    return values_of(rows, [&](u64 row, u64) -> u64 { return value(row); });
  };
  Sample sample;
  sample.options.row_group_rows = group_rows;
  sample.add(numbers("id", "l", each([](u64 row) { return row; })), "delta(bitpack)");
  const Texts flags = texts_of(rows, [](u64 row, u64) { return std::string(1, "ANR?"[row % 4]); });
  sample.add(with_nulls(strings("flag", "u", flags), each([](u64 row) { return row % 4 != 3; })),
             "dict(shared, bitpack)");
  sample.add(numbers("price", "d:15,2", each([](u64 row) { return row % 1000 * 100 + 25; })), "bitpack");
  sample.add(with_nulls(numbers("quantity", "i", each([](u64 row) { return row % 50; })),
                        each([](u64 row) { return row % 7 != 0; })),
             "huffman");
  sample.add(numbers("weight", "g", each([](u64 row) { return std::bit_cast<u64>(row / 8.0); })), "plain");
  sample.add(numbers("day", "tdD", each([](u64 row) { return 9000 + row / 10; })), "rle(bitpack, bitpack)");
  sample.add(strings("note", "vu", text_pattern("sentences").texts(rows)),
             "phrases(bitpack, plain(lengths(bitpack)))");
  const Data kinds =
      with_nulls(strings("", "u", {"north", "", "unknown", "süd, by south-west"}), {1, 1, 0, 1});
  sample.add(with_dictionary(numbers("kind", "c", each([](u64 row) { return row / 3 % 4; })), kinds),
             "bitpack");
  return sample;
}

Data ScanTest::scanned(const Table& table, const Query& query, LoadOptions options) {
  return checked_result(
      [&](Device on) {
        options.device = on;
        return scan(table, query, options);
      },
      device());
}

Data ScanTest::scanned(const Data& table, const Query& query, const LoadOptions& options) {
  return checked_result(
      [&](Device on) {
        const PlacedArray placed(on, table);
        return scan(placed.schema, placed.array, query, options);
      },
      device());
}

}  // namespace zipflow::testing
