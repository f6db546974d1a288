#include "support/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "base/error.hpp"
#include "format/schema.hpp"

namespace zipflow::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionSuccess;

constexpr u64 null_hash = 0x6e756c6c;

bool bit_at(const Block& bitmap, u64 index) { return (bitmap.at(index / 8) >> index % 8 & 1) != 0; }

bool is_null(const Data& data, u64 row) {
  return data.format == "n" || (!data.buffers[0].empty() && !bit_at(data.buffers[0], data.offset + row));
}

class RowHasher {
 public:
  explicit RowHasher(const Data& data) : data_(data), type_(parse_type(data.format)) {
    for (const Data& child : data.children) nested_.push_back(row_hashes(child));
    for (const Data& values : data.dictionary) nested_.push_back(row_hashes(values));
  }

  u64 operator()(u64 row) const {
    const u64 entry = data_.offset + row;
    if (type_.layout == Layout::binary || type_.layout == Layout::list) {
      require(integer(entry) <= integer(entry + 1), "offsets decrease");
    }
    if (is_null(data_, row)) return null_hash;
    switch (type_.layout) {
      case Layout::boolean:
        return bit_at(data_.buffers[1], entry) ? 1 : 0;
      case Layout::number:
        if (data_.dictionary.empty()) return hash(number(entry));
        require(integer(entry) < nested_[0].size(), "an index is outside its dictionary");
        return nested_[0][integer(entry)];
      case Layout::fixed_binary:
        return hash(bytes(1, entry * type_.width, type_.width));
      case Layout::binary:
        return hash(bytes(2, integer(entry), integer(entry + 1) - integer(entry)));
      case Layout::view:
        return hash(view(entry));
      case Layout::list:
        return items(integer(entry), integer(entry + 1));
      case Layout::fixed_list:
        return items(entry * type_.width, (entry + 1) * type_.width);
      default:
        return items(entry, entry + 1);
    }
  }

 private:
  static u64 hash(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

  void require(bool holds, const char* cause) const {
    if (!holds) throw std::logic_error(data_.name + ": " + cause);
  }

  std::string_view bytes(u64 buffer, u64 first, u64 size) const {
    const Block& block = data_.buffers.at(buffer);
    require(first <= block.size() && size <= block.size() - first, "bytes are out of range");
    return {reinterpret_cast<const char*>(block.data()) + first, size};
  }

  u64 integer(u64 entry) const {
    u64 value = 0;
    std::memcpy(&value, bytes(1, entry * type_.width, type_.width).data(), type_.width);
    require(type_.number == NumberClass::unsigned_integer || value >> (8 * type_.width - 1) == 0,
            "an offset or an index is negative");
    return value;
  }

  // Without the high words that only extend the sign, so that a narrowed decimal equals its original.
  std::string_view number(u64 entry) const {
    std::string_view value = bytes(1, entry * type_.width, type_.width);
    while (value.size() > 8) {
      const char* top = value.data() + value.size() - 16;
      if (load_at<i64>(top, 1) != load_at<i64>(top, 0) >> 63) break;
      value.remove_suffix(8);
    }
    return value;
  }

  std::string_view view(u64 entry) const {
    const std::string_view view = bytes(1, entry * 16, 16);
    const u64 length = load_at<u32>(view.data(), 0);
    if (length <= 12) {
      require(view.find_first_not_of('\0', 4 + length) == std::string_view::npos,
              "a view's padding is not zero");
      return view.substr(4, length);
    }
    const u64 buffer = load_at<u32>(view.data(), 2);
    require(buffer + 3 < data_.buffers.size(), "a view's buffer does not exist");
    const std::string_view text = bytes(buffer + 2, load_at<u32>(view.data(), 3), length);
    require(text.starts_with(view.substr(4, 4)), "a view's prefix is wrong");
    return text;
  }

  u64 items(u64 begin, u64 end) const {
    u64 sum = end - begin;
    for (const Values& child : nested_) {
      require(end <= child.size(), "a child is too short");
      for (u64 item = begin; item < end; ++item) sum = (sum ^ sum >> 29) * 0x9e3779b97f4a7c15 + child[item];
    }
    return sum;
  }

  const Data& data_;
  Type type_;
  std::vector<Values> nested_;
};

bool counts_its_nulls(const Data& data) {
  i64 nulls = 0;
  for (u64 row = 0; row < data.length; ++row) nulls += is_null(data, row) ? 1 : 0;
  return nulls == data.null_count && std::ranges::all_of(data.children, counts_its_nulls) &&
         std::ranges::all_of(data.dictionary, counts_its_nulls);
}

template <class T>
std::size_t first_difference(const std::vector<T>& a, const std::vector<T>& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

}  // namespace

Values row_hashes(const Data& data) {
  const RowHasher hasher(data);
  Values hashes(data.length);
  for (u64 row = 0; row < data.length; ++row) hashes[row] = hasher(row);
  return hashes;
}

Verdict has_rows(const Data& actual, const std::vector<Data>& batches) {
  u64 rows = 0;
  for (const Data& batch : batches) {
    rows += batch.length;
    if (batch.children.size() != actual.children.size()) return AssertionFailure() << "the columns differ";
  }
  if (actual.length != rows) return AssertionFailure() << fmt::format("{} rows, not {}", actual.length, rows);
  for (std::size_t i = 0; i < actual.children.size(); ++i) {
    Values expected;
    for (const Data& batch : batches) {
      const Values all = row_hashes(batch.children[i]);
      expected.insert(expected.end(), all.data() + batch.offset, all.data() + batch.offset + batch.length);
    }
    const Data& column = actual.children[i];
    const Values found = row_hashes(column);
    if (found != expected) {
      return AssertionFailure() << fmt::format("'{}' differs at row {}", column.name,
                                               first_difference(found, expected));
    }
    if (!counts_its_nulls(column)) return AssertionFailure() << column.name << " miscounts its nulls";
  }
  return AssertionSuccess();
}

Verdict is_same_array(const Data& actual, const Data& expected) {
  if (schema_text(actual) != schema_text(expected)) return Verdict(false) << schema_text(actual);
  return has_rows(table_of({actual}), {table_of({expected})});
}

Verdict same_bytes(const Data& actual, const Data& expected) {
  const auto shape = [](const Data& data) {
    return fmt::format("'{}' {}, {} rows, {} nulls, {} buffers, {} children, {} dictionaries", data.name,
                       data.format, data.length, data.null_count, data.buffers.size(), data.children.size(),
                       data.dictionary.size());
  };
  if (shape(actual) != shape(expected))
    return AssertionFailure() << shape(actual) << "; not " << shape(expected);
  for (std::size_t i = 0; i < actual.buffers.size(); ++i) {
    if (actual.buffers[i] == expected.buffers[i]) continue;
    return AssertionFailure() << fmt::format("buffer {} differs at byte {} in {}", i,
                                             first_difference(actual.buffers[i], expected.buffers[i]),
                                             shape(actual));
  }
  for (const auto nested : {&Data::children, &Data::dictionary}) {
    for (std::size_t i = 0; i < (actual.*nested).size(); ++i) {
      Verdict same = same_bytes((actual.*nested)[i], (expected.*nested)[i]);
      if (!same) return same << fmt::format(", within '{}'", actual.name);
    }
  }
  return AssertionSuccess();
}

std::string schema_text(const Data& data) {
  std::string text =
      fmt::format("({} {} {} {}", data.name, data.format, data.flags, printable(data.metadata));
  for (const Data& child : data.children) text += schema_text(child);
  for (const Data& values : data.dictionary) text += "dictionary" + schema_text(values);
  return text + ")";
}

}  // namespace zipflow::testing
