#include "support/parquet_writer.hpp"

#include <zlib.h>

#include "codecs/byte_codec.hpp"

namespace zipflow::testing::parquet {
namespace {

std::string varint(u64 value) {
  std::string text;
  for (; value >= 0x80; value >>= 7) text += static_cast<char>(value | 0x80);
  return text + static_cast<char>(value);
}

std::string zigzag(i64 value) { return varint(static_cast<u64>(value) << 1 ^ static_cast<u64>(value >> 63)); }
std::string little(u64 value, u32 width) { return {reinterpret_cast<const char*>(&value), width}; }

std::string packed(std::span<const u64> values, u32 width, u64 padded_count) {
  std::string text(padded_count * width / 8, '\0');
  for (u64 bit = 0; bit < values.size() * width; ++bit)
    text[bit / 8] = static_cast<char>(text[bit / 8] | (values[bit / width] >> bit % width & 1) << bit % 8);
  return text;
}

// Packed runs take turns at being short and long.
std::string hybrid(std::span<const u64> values, u32 width) {
  std::string text;
  for (u64 turn = 0; !values.empty(); ++turn) {
    u64 count = std::ranges::find_if(values, [&](u64 value) { return value != values[0]; }) - values.begin();
    if (count >= 3) {
      text += varint(2 * count) + little(values[0], divide_up(width, 8));
    } else {
      count = std::min<u64>(values.size(), turn % 16 == 15 ? 504 : 8);
      text += varint(2 * divide_up(count, 8) + 1) + packed(values.first(count), width, align_up(count, 8));
    }
    values = values.subspan(count);
  }
  return text;
}

std::string counted(const std::string& text) { return little(text.size(), 4) + text; }

template <class T>
std::string delta_packed(const std::vector<T>& values) {
  constexpr u64 block = 256;
  constexpr u64 parts = 4;
  using Unsigned = std::make_unsigned_t<T>;
  std::string text =
      varint(block) + varint(parts) + varint(values.size()) + zigzag(values.empty() ? 0 : values[0]);
  for (u64 first = 1; first < values.size(); first += block) {
    std::vector<T> steps;
    for (u64 i = first; i < std::min(first + block, values.size()); ++i)
      steps.push_back(static_cast<Unsigned>(values[i]) - static_cast<Unsigned>(values[i - 1]));
    const T least = std::ranges::min(steps);
    std::string widths(parts, '\xff');  // those of unused parts may be anything
    std::string bits;
    for (u64 start = 0; start < steps.size(); start += block / parts) {
      Values own;
      for (u64 i = start; i < std::min(start + block / parts, steps.size()); ++i)
        own.push_back(static_cast<Unsigned>(static_cast<Unsigned>(steps[i]) - static_cast<Unsigned>(least)));
      const u32 width = std::bit_width(std::ranges::max(own));
      widths[start / (block / parts)] = static_cast<char>(width);
      bits += packed(own, width, block / parts);
    }
    text.append(zigzag(least)).append(widths).append(bits);
  }
  return text;
}

template <class T>
std::string delta_numbers(const Texts& values) {
  std::vector<T> numbers;
  for (const std::string& value : values) numbers.push_back(load_at<T>(value.data()));
  return delta_packed(numbers);
}

std::string with_lengths(const Texts& values) {
  std::vector<i32> lengths;
  std::string text;
  for (const std::string& value : values) {
    lengths.push_back(static_cast<i32>(value.size()));
    text += value;
  }
  return delta_packed(lengths) + text;
}

std::string with_prefixes(const Texts& values) {
  std::vector<i32> prefixes;
  Texts suffixes;
  for (u64 i = 0; i < values.size(); ++i) {
    prefixes.push_back(i == 0 ? 0 : std::ranges::mismatch(values[i], values[i - 1]).in1 - values[i].begin());
    suffixes.push_back(values[i].substr(prefixes.back()));
  }
  return delta_packed(prefixes) + with_lengths(suffixes);
}

Values truths_of(const Texts& values) {
  Values bits;
  for (const std::string& value : values) bits.push_back(value[0] & 1);
  return bits;
}

std::string plain_values(const Texts& values, Physical type) {
  if (type == boolean) return packed(truths_of(values), 1, align_up(values.size(), 8));
  std::string text;
  for (const std::string& value : values) text += type == bytes ? counted(value) : value;
  return text;
}

std::string split_values(const Texts& values) {
  std::string text;
  for (u64 k = 0; !values.empty() && k < values[0].size(); ++k) {
    for (const std::string& value : values) text += value[k];
  }
  return text;
}

Texts present_in(std::span<const Cell> cells) {
  Texts values;
  for (const Cell& cell : cells) {
    if (cell) values.push_back(*cell);
  }
  return values;
}

// A struct in Thrift's compact protocol. Fields come in rising order.
class Struct {
 public:
  explicit Struct(const Options& options) : options_(&options) {}

  Struct& int32(u32 id, std::string_view name, i64 value) { return add(id, 5, number(name, value)); }
  Struct& int64(u32 id, std::string_view name, i64 value) { return add(id, 6, number(name, value)); }
  Struct& text(u32 id, const std::string& value) { return add(id, 8, varint(value.size()) + value); }
  Struct& child(u32 id, const Struct& value) { return add(id, structure_type, value.bytes()); }
  Struct& list(u32 id, const Texts& items, u32 type = structure_type) {
    std::string value = static_cast<char>(0xf0 | type) + varint(items.size());
    for (const std::string& item : items) value += item;
    return add(id, 9, value);
  }
  std::string bytes() const { return text_ + '\0'; }

 private:
  static constexpr u32 structure_type = 12;

  std::string number(std::string_view name, i64 value) const {
    return zigzag(options_->lie ? options_->lie(name, value) : value);
  }
  Struct& add(u32 id, u32 type, const std::string& value) {
    text_ += static_cast<char>((id - std::exchange(last_, id)) << 4 | type) + value;
    return *this;
  }

  const Options* options_;
  std::string text_;
  u32 last_ = 0;
};

class Writer {
 public:
  explicit Writer(const Options& options) : options_(options) {}

  std::string write(const std::vector<Column>& columns) && {
    Texts elements{fields().text(4, "schema").int32(5, "children", std::ssize(columns)).bytes()};
    for (const Column& column : columns) elements.push_back(element_of(column));
    const u64 rows = columns[0].cells.size();
    Texts groups;
    for (u64 first = 0, count = 0; first < rows; first += count) {
      count = std::min(options_.group_rows, rows - first);
      Texts chunks;
      for (const Column& column : columns)
        chunks.push_back(add_chunk(column, std::span(column.cells).subspan(first, count)));
      groups.push_back(fields().list(1, chunks).int64(2, "", 0).int64(3, "group rows", count).bytes());
    }
    Struct file = fields().int32(1, "", 1).list(2, elements).int64(3, "file rows", rows).list(4, groups);
    if (!options_.arrow_schema.empty())
      file.list(5, {fields().text(1, "ARROW:schema").text(2, options_.arrow_schema).bytes()});
    const std::string footer = file.bytes();
    const i64 size = std::ssize(footer);
    return file_ + footer + little(options_.lie ? options_.lie("footer size", size) : size, 4) + "PAR1";
  }

 private:
  Struct fields() const { return Struct(options_); }

  std::string element_of(const Column& column) const {
    Struct element = fields().int32(1, "type", column.physical);
    if (column.physical == fixed_bytes)
      element.int32(2, "type length", std::ssize(present_in(column.cells).at(0)));
    element.int32(3, "repetition", column.is_optional ? 1 : 0).text(4, column.name);
    if (column.converted != no_annotation) element.int32(6, "", column.converted);
    if (column.converted == decimal) element.int32(7, "", 2).int32(8, "precision", column.precision);
    return element.bytes();
  }

  std::string compress(const std::string& text) const {
    const Compression kind = options_.compression;
    if (kind == uncompressed || kind == brotli) return text;
    const ByteCodec& codec = byte_codec(kind == snappy ? Codec::snappy_raw
                                        : kind == gzip ? Codec::gzip
                                        : kind == zstd ? Codec::zstd
                                                       : Codec::lz4_block);
    const u64 step = options_.frame_bytes == 0 ? std::max<u64>(text.size(), 1) : options_.frame_bytes;
    std::string stream;
    for (u64 first = 0; first < text.size(); first += step) {
      const std::span part(reinterpret_cast<const u8*>(text.data()) + first,
                           std::min(step, text.size() - first));
      Block block(codec.bound(part.size()));
      block.resize(codec.encode(part, block, codec.levels.usual).size);
      if (kind == lz4 && options_.frame_bytes != 0)
        stream += little(__builtin_bswap32(part.size()), 4) + little(__builtin_bswap32(block.size()), 4);
      stream.append(block.begin(), block.end());
    }
    return stream;
  }

  void add_page(u32 kind, const Struct& details, const std::string& apart, const std::string& body) {
    const std::string stored = apart + compress(body);
    Struct header = fields()
                        .int32(1, "page type", kind)
                        .int32(2, "page inflated", std::ssize(apart + body))
                        .int32(3, "page stored", std::ssize(stored));
    if (options_.has_checksums)
      header.int32(4, "checksum",
                   static_cast<i32>(crc32(0, reinterpret_cast<const u8*>(stored.data()), stored.size())));
    file_ += header.child(5 + kind, details).bytes() + stored;
    inflated_ += apart.size() + body.size();
  }

  std::string encode(const Texts& values, const Column& column, Encoding encoding) const {
    if (encoding == rle) return counted(hybrid(truths_of(values), 1));
    if (encoding == deltas)
      return column.physical == int32 ? delta_numbers<i32>(values) : delta_numbers<i64>(values);
    if (encoding == delta_lengths) return with_lengths(values);
    if (encoding == delta_prefixes) return with_prefixes(values);
    if (encoding == split) return split_values(values);
    if (encoding == plain) return plain_values(values, column.physical);
    Values codes;
    for (const std::string& value : values)
      codes.push_back(std::ranges::lower_bound(entries_, value) - entries_.begin());
    const u32 width = std::bit_width(std::max<u64>(entries_.size(), 1) - 1);
    return static_cast<char>(width) + hybrid(codes, width);
  }

  std::string levels_of(std::span<const Cell> cells) const {
    Values levels;
    for (const Cell& cell : cells) levels.push_back(cell ? 1 : 0);
    if (!options_.has_packed_levels) return options_.is_v2 ? hybrid(levels, 1) : counted(hybrid(levels, 1));
    levels.resize(align_up(levels.size(), 8));
    for (auto byte = levels.begin(); byte != levels.end(); byte += 8) std::reverse(byte, byte + 8);
    return packed(levels, 1, levels.size());
  }

  void add_data_page(const Column& column, std::span<const Cell> cells, Encoding encoding) {
    const Texts values = present_in(cells);
    const std::string levels = column.is_optional ? levels_of(cells) : "";
    const std::string body = values.empty() ? "" : encode(values, column, encoding);
    Struct details = fields().int32(1, "page rows", std::ssize(cells));
    if (!options_.is_v2) {
      details.int32(2, "encoding", encoding)
          .int32(3, "level encoding", options_.has_packed_levels ? 4 : rle)
          .int32(4, "", rle);
      return add_page(0, details, "", options_.rewrite(levels + body));
    }
    details.int32(2, "", std::ssize(cells) - std::ssize(values))
        .int32(3, "", std::ssize(cells))
        .int32(4, "encoding", encoding);
    add_page(3, details.int32(5, "level bytes", std::ssize(levels)).int32(6, "repetition bytes", 0), levels,
             options_.rewrite(body));
  }

  Struct statistics_of(std::span<const Cell> cells) const {
    std::vector<i64> numbers;
    for (const std::string& value : present_in(cells)) numbers.push_back(load_at<i64>(value.data()));
    Struct statistics = fields().int64(3, "nulls", std::ssize(cells) - std::ssize(numbers));
    if (numbers.empty()) return statistics;
    return statistics.text(5, little(std::ranges::max(numbers), 8))
        .text(6, little(std::ranges::min(numbers), 8));
  }

  std::string add_chunk(const Column& column, std::span<const Cell> cells) {
    const i64 offset = std::ssize(file_);
    inflated_ = 0;
    if (std::ranges::count(column.encodings, dictionary) != 0) {
      const Texts all = present_in(cells);
      const std::set<std::string> distinct(all.begin(), all.end());
      entries_.assign(distinct.begin(), distinct.end());
      add_page(2, fields().int32(1, "entries", std::ssize(entries_)).int32(2, "dictionary encoding", plain),
               "", plain_values(entries_, column.physical));
    }
    for (u64 first = 0, page = 0; first < cells.size(); first += options_.page_rows, ++page) {
      add_data_page(column, cells.subspan(first, std::min(options_.page_rows, cells.size() - first)),
                    column.encodings[page % column.encodings.size()]);
    }
    Texts encodings;
    for (const Encoding encoding : column.encodings) encodings.push_back(zigzag(encoding));
    Struct chunk = fields()
                       .int32(1, "chunk type", column.physical)
                       .list(2, encodings, 5)
                       .list(3, {varint(column.name.size()) + column.name}, 8)
                       .int32(4, "codec", options_.compression)
                       .int64(5, "chunk rows", std::ssize(cells))
                       .int64(6, "chunk inflated", inflated_)
                       .int64(7, "chunk stored", std::ssize(file_) - offset)
                       .int64(9, "chunk offset", offset);
    if (column.physical == int64) chunk.child(12, statistics_of(cells));
    return fields().int64(2, "", 0).child(3, chunk).bytes();
  }

  const Options& options_;
  std::string file_ = "PAR1";
  Texts entries_;
  u64 inflated_ = 0;
};

}  // namespace

Packed write(const std::vector<Column>& columns, const Options& options) {
  const std::string file = Writer(options).write(columns);
  const std::span<const std::byte> all = std::as_bytes(std::span(file));
  return {all.begin(), all.end()};
}

std::vector<Cell> cells_of(const Values& values, u32 width) {
  std::vector<Cell> cells;
  for (const u64 value : values) cells.emplace_back(little(value, width));
  return cells;
}

std::vector<Cell> cells_of(const Texts& texts) { return {texts.begin(), texts.end()}; }

std::vector<Cell> with_nulls(std::vector<Cell> cells, const Values& valid) {
  for (u64 i = 0; i < cells.size(); ++i) {
    if (valid[i] % 2 == 0) cells[i].reset();
  }
  return cells;
}

}  // namespace zipflow::testing::parquet
