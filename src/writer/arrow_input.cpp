#include "writer/arrow_input.hpp"

#include <algorithm>
#include <system_error>

#include "base/error.hpp"
#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

// Views have a buffer more for each block of data.
i64 least_buffers(Layout layout) {
  if (layout == Layout::null) return 0;
  if (layout == Layout::structure || layout == Layout::fixed_list) return 1;
  return layout == Layout::binary || layout == Layout::view ? 3 : 2;
}

bool same_buffers(const ArrowArray& a, const ArrowArray& b) {
  const auto same_array = [](const ArrowArray* x, const ArrowArray* y) {
    return x == y || same_buffers(*x, *y);
  };
  return a.length == b.length && a.offset == b.offset && a.n_buffers == b.n_buffers &&
         std::equal(a.buffers, a.buffers + a.n_buffers, b.buffers) &&
         std::equal(a.children, a.children + a.n_children, b.children, same_array) &&
         same_array(a.dictionary, b.dictionary);
}

template <class T>
void release_and_delete(T* exported) {
  if (exported->release != nullptr) exported->release(exported);
  delete exported;
}

void check_node(const Field& field, const ArrowArray& array) {
  const Type& type = field.type;
  const i64 buffers = least_buffers(type.layout);
  require_valid(array.length >= 0 && array.offset >= 0, "a negative length or offset");
  require_valid(array.n_buffers >= buffers && (array.n_buffers == 0 || array.buffers != nullptr),
                "too few buffers");
  require_valid(array.n_children == static_cast<i64>(field.children.size()), "the wrong number of children");
  require_valid((array.dictionary != nullptr) == field.has_dictionary(),
                "a dictionary is missing or unexpected");
  const bool has_entries =
      buffers > 1 && array.length > 0 && (type.layout != Layout::fixed_binary || type.width > 0);
  require_valid(!has_entries || array.buffers[1] != nullptr, "a buffer is missing");
  for (i64 i = 0; i < array.n_children; ++i)
    require_valid(array.children != nullptr && array.children[i] != nullptr, "a child is missing");
}

void check_nested(const Field& field, const ArrowArray& array, bool is_root) {
  check_node(field, array);
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    in_column_if(is_root ? column_of(field, i) : nullptr,
                 [&] { check_nested(field.children[i], *array.children[i], false); });
  }
  if (field.has_dictionary()) check_nested(field.dictionary[0], *array.dictionary, false);
}

}  // namespace

void fail_invalid(const char* cause) { fail(ErrorCode::invalid_argument, "invalid Arrow array: {}", cause); }

void check_tree(const Field& field, const ArrowArray& array) { check_nested(field, array, true); }

void check_batch(const Field& schema, const ArrowArray& batch) {
  check_tree(schema, batch);
  const ArrayReader table(schema, batch);
  for (u64 row = 0; table.may_have_nulls() && row < table.length(); ++row) {
    require_valid(table.is_valid(row), "a record batch cannot have null rows");
  }
}

u64 weigh_batch(const ArrayReader& batch, Rows rows) {
  const std::vector<Field>& columns = batch.field().children;
  const Rows inner = batch.inner_rows(rows);
  u64 weight =
      rows.size() * sizeof(u32);  // so that a table with no columns has row groups of a bounded size too
  for (std::size_t i = 0; i < columns.size(); ++i) {
    weight += in_column(columns[i].name, [&] { return batch.child(i).weigh(inner); });
  }
  return weight;
}

Rows ArrayReader::inner_rows(Rows rows) const {
  const Type& type = field_.type;
  Rows inner;
  if (rows.size() == 0) return inner;
  if (type.layout == Layout::binary || type.layout == Layout::list) {
    const auto offset = [&](u64 row) {
      return type.width == 4 ? load_at<i32>(entry(row, 4)) : load_at<i64>(entry(row, 8));
    };
    require_valid(0 <= offset(rows.begin) && offset(rows.begin) <= offset(rows.end), "offsets decrease");
    inner = {static_cast<u64>(offset(rows.begin)), static_cast<u64>(offset(rows.end))};
    require_valid(type.layout == Layout::list || inner.size() == 0 || bytes(2) != nullptr,
                  "a buffer is missing");
  } else {
    const u64 each = type.layout == Layout::structure ? 1 : type.width;
    inner = {(array_.offset + rows.begin) * each, (array_.offset + rows.end) * each};
  }
  for (i64 i = 0; i < array_.n_children; ++i) {
    require_valid(inner.end <= static_cast<u64>(array_.children[i]->length), "a child is too short");
  }
  return inner;
}

std::string_view ArrayReader::view(u64 row) const {
  const u8* view = entry(row, view_bytes);
  const u64 length = load_at<u32>(view, 0);
  if (length <= view_inline_bytes) return {reinterpret_cast<const char*>(view) + sizeof(u32), length};
  const i64 buffer = load_at<u32>(view, 2);
  const u64 offset = load_at<u32>(view, 3);
  const u8* sizes = bytes(static_cast<int>(array_.n_buffers) - 1);
  require_valid(buffer < array_.n_buffers - 3 && offset + length <= load_at<u64>(sizes, buffer),
                "a view is out of range");
  return {reinterpret_cast<const char*>(bytes(static_cast<int>(buffer) + 2)) + offset, length};
}

u64 ArrayReader::weigh(Rows rows) const {
  const Type& type = field_.type;
  u64 weight = rows.size() * std::max<u64>(sizeof(u32), type.layout == Layout::number ? type.width : 0);
  if (type.layout == Layout::binary || type.layout == Layout::fixed_binary)
    return weight + inner_rows(rows).size();
  if (type.layout == Layout::view) {
    for (u64 row = rows.begin; row < rows.end; ++row)
      weight += is_valid(row) ? load_at<u32>(entry(row, view_bytes)) : 0;
  }
  if (field_.children.empty()) return weight;
  const Rows inner = inner_rows(rows);
  for (std::size_t i = 0; i < field_.children.size(); ++i) weight += child(i).weigh(inner);
  return weight;
}

bool ArrayReader::same_as(const ArrayReader& other) const { return same_buffers(array_, other.array_); }

InputStream::InputStream(ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr) {
    fail(ErrorCode::invalid_argument, "the input stream is null or already released");
  }
  stream_ = *stream;
  stream->release = nullptr;
}

void InputStream::check(int status) {
  if (status == 0) return;
  const char* message = stream_.get_last_error(&stream_);
  fail(ErrorCode::io, "{}",
       printable(message != nullptr ? message
                                    : "cannot read the input: " + std::generic_category().message(status)));
}

Field InputStream::schema(Field (*import)(const ArrowSchema&)) {
  const std::shared_ptr<ArrowSchema> schema(new ArrowSchema{}, release_and_delete<ArrowSchema>);
  check(stream_.get_schema(&stream_, schema.get()));
  return import(*schema);
}

std::shared_ptr<const ArrowArray> InputStream::next() {
  const std::shared_ptr<ArrowArray> batch(new ArrowArray{}, release_and_delete<ArrowArray>);
  check(stream_.get_next(&stream_, batch.get()));
  return batch->release == nullptr ? nullptr : batch;
}

}  // namespace zipflow::detail
