// The numbers, texts and fields that a table's footer and a compressed array's head are made of.
#pragma once

#include "base/array.hpp"
#include "format/schema.hpp"

namespace zipflow::detail {

class DescriptionWriter {
 public:
  void number(u64 value) {
    for (; value >= 0x80; value >>= 7) out_.push_back(value | 0x80);
    out_.push_back(value);
  }

  void field(const Field& value) {
    text(value.name);
    text(value.format);
    text(value.metadata);
    number(value.flags);
    number(value.children.size());
    for (const Field& child : value.children) field(child);
    number(value.dictionary.size());
    for (const Field& values : value.dictionary) field(values);
  }

  Bytes& bytes() { return out_; }

 private:
  void text(const std::string& value) {
    number(value.size());
    out_.append({reinterpret_cast<const u8*>(value.data()), value.size()});
  }

  Bytes out_;
};

// Nothing is allocated from a count alone, so memory stays in proportion to the description's real size.
class DescriptionReader {
 public:
  // Errors call the bytes `name`.
  DescriptionReader(std::span<const u8> bytes, const char* name) : rest_(bytes), name_(name) {}

  std::span<const u8> rest() const { return rest_; }

  std::span<const u8> take(u64 size) {
    require(size <= rest_.size(), "ends early");
    const std::span<const u8> taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  u64 number(u64 limit = ~u64{0}) {
    u64 value = 0;
    for (u32 shift = 0;; shift += 7) {
      const u64 byte = take(1)[0];
      require(shift < 63 || byte <= 1, "has a number that overflows");
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) break;
    }
    require(value <= limit, "has a number out of range");
    return value;
  }

  // `finish` checks the fields, and fills in their types.
  Field schema(void (*finish)(Field&)) {
    Field root = field(0);
    try {
      finish(root);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::invalid_argument) throw;
      fail_corrupt(error.what());
    }
    return root;
  }

 private:
  void require(bool holds, const char* cause) const {
    if (!holds) fail_corrupt(fmt::format("{} {}", name_, cause).c_str());
  }

  std::string text() {
    const std::span<const u8> bytes = take(number());
    return {bytes.begin(), bytes.end()};
  }

  u64 admit(u64 fields) {
    require_intact(fields <= fields_left_, "the schema has too many fields");
    fields_left_ -= fields;
    return fields;
  }

  Field field(u32 depth) {
    require_intact(depth <= max_nesting, "types nest too deeply");
    Field value{text(), text(), text(), static_cast<i64>(number())};
    for (u64 left = admit(number()); left > 0; --left) value.children.push_back(field(depth + 1));
    if (admit(number(1)) == 1) value.dictionary.push_back(field(depth + 1));
    return value;
  }

  std::span<const u8> rest_;
  const char* name_;
  u64 fields_left_ = max_fields;
};

}  // namespace zipflow::detail
