#include "support/data.hpp"

#include "format/schema.hpp"

namespace zipflow::testing {
namespace {

Block bitmap_of(const Values& values) {
  Block bits(divide_up(values.size(), 8));
  for (std::size_t i = 0; i < values.size(); ++i) bits[i / 8] |= (values[i] & 1) << i % 8;
  return bits;
}

Block offsets_of(const Values& lengths, u32 width) {
  Values offsets{0};
  for (const u64 length : lengths) offsets.push_back(offsets.back() + length);
  return block_of(offsets, width);
}

// Long strings go to two data buffers in turn.
std::vector<Block> view_buffers(const Texts& texts) {
  Block views(16 * texts.size());
  std::vector<Block> data(2);
  for (std::size_t row = 0; row < texts.size(); ++row) {
    const std::string& text = texts[row];
    u8* view = &views[16 * row];
    store_at<u32>(view, text.size());
    text.copy(reinterpret_cast<char*>(view + 4), 12);
    if (text.size() <= 12) continue;
    Block& bytes = data[row % 2];
    store_at<u32>(view + 8, row % 2);
    store_at<u32>(view + 12, bytes.size());
    bytes.insert(bytes.end(), text.begin(), text.end());
  }
  return {{}, views, data[0], data[1], block_of({data[0].size(), data[1].size()}, 8)};
}

}  // namespace

Block block_of(const Values& values, u32 width) {
  Block bytes(values.size() * width);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (width > 8 && values[i] >> 63 != 0) std::memset(&bytes[i * width], 0xff, width);
    std::memcpy(&bytes[i * width], &values[i], std::min(width, 8U));
  }
  return bytes;
}

Data numbers(const std::string& name, const std::string& format, const Values& values) {
  const Block entries = format == "b" ? bitmap_of(values) : block_of(values, parse_type(format).width);
  return {name, format, values.size(), {{}, entries}};
}

Data strings(const std::string& name, const std::string& format, const Texts& texts) {
  const Type type = parse_type(format);
  if (type.layout == Layout::view) return {name, format, texts.size(), view_buffers(texts)};
  Values lengths;
  std::string joined;
  for (const std::string& text : texts) {
    lengths.push_back(text.size());
    joined += text;
  }
  const auto* first = reinterpret_cast<const u8*>(joined.data());
  Data data{name, format, texts.size(), {{}}};
  if (type.layout == Layout::binary) data.buffers.push_back(offsets_of(lengths, type.width));
  data.buffers.emplace_back(first, first + joined.size());
  return data;
}

Data list(const std::string& name, const std::string& format, const Values& lengths, Data items) {
  return {
      name, format, lengths.size(), {{}, offsets_of(lengths, parse_type(format).width)}, {std::move(items)}};
}

Data structure(const std::string& name, u64 length, std::vector<Data> children) {
  return {name, "+s", length, {{}}, std::move(children)};
}

Data table_of(std::vector<Data> columns) {
  const u64 length = columns.at(0).length;
  return structure("", length, std::move(columns));
}

Data with_nulls(Data data, const Values& valid) {
  data.buffers.at(0) = bitmap_of(valid);
  return data;
}

Data with_dictionary(Data indices, Data values) {
  indices.dictionary.push_back(std::move(values));
  return indices;
}

Data slice(Data data, u64 offset, u64 length) {
  data.offset += offset;
  data.length = length;
  return data;
}

}  // namespace zipflow::testing
