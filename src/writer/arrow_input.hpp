// Reading the caller's Arrow arrays. Rows are numbered from the array's own offset.
#pragma once

#include <memory>
#include <string_view>

#include "format/schema.hpp"

namespace zipflow::detail {

struct Rows {
  u64 begin = 0;
  u64 end = 0;

  u64 size() const { return end - begin; }
};

// For what the caller's arrays claim.
[[noreturn]] void fail_invalid(const char* cause);
inline void require_valid(bool holds, const char* cause) {
  if (!holds) [[unlikely]] {
    fail_invalid(cause);
  }
}

// These check all of the structure that takes no pass over the data; accessors check the rest. The first
// reads no buffer, and takes an array of any type.
void check_tree(const Field& field, const ArrowArray& array);
void check_batch(const Field& schema, const ArrowArray& batch);

class ArrayReader {
 public:
  ArrayReader(const Field& field, const ArrowArray& array) : field_(field), array_(array) {}

  const Field& field() const { return field_; }
  u64 length() const { return array_.length; }
  ArrayReader child(std::size_t index) const { return {field_.children[index], *array_.children[index]}; }
  ArrayReader dictionary() const { return {field_.dictionary[0], *array_.dictionary}; }

  bool may_have_nulls() const {
    return array_.null_count != 0 && array_.n_buffers > 0 && array_.buffers[0] != nullptr;
  }
  bool is_valid(u64 row) const { return !may_have_nulls() || bit(0, row); }
  bool bit(int buffer, u64 row) const {
    const u64 index = array_.offset + row;
    return (bytes(buffer)[index / 8] >> index % 8 & 1) != 0;
  }

  // The entry in the second buffer: a number, a fixed-size value, an offset or a view.
  const u8* entry(u64 row, u64 width) const { return bytes(1) + (array_.offset + row) * width; }
  // The bytes of strings, or the rows of children.
  Rows inner_rows(Rows rows) const;
  const u8* bytes(int buffer) const { return static_cast<const u8*>(array_.buffers[buffer]); }
  std::string_view view(u64 row) const;

  // About the memory that the rows take while they are packed; at least their number of values and of bytes.
  u64 weigh(Rows rows) const;
  // True if both are the very same buffers.
  bool same_as(const ArrayReader& other) const;

 private:
  const Field& field_;
  const ArrowArray& array_;
};

// ArrayReader::weigh over the columns of a batch.
u64 weigh_batch(const ArrayReader& batch, Rows rows);

// Owns the caller's stream, and turns its failures into errors.
class InputStream {
 public:
  explicit InputStream(ArrowArrayStream* stream);
  ~InputStream() { stream_.release(&stream_); }
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;

  Field schema(Field (*import)(const ArrowSchema&) = import_schema);
  // Null at the end.
  std::shared_ptr<const ArrowArray> next();

 private:
  void check(int status);

  ArrowArrayStream stream_{};
};

}  // namespace zipflow::detail
