#include "writer/column.hpp"

#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

void require_fits(u64 count) {
  if (count > max_count)
    fail(ErrorCode::unsupported, "one row or dictionary holds over {} values or bytes", max_count);
}

template <class Stored, class T>
void copy_widened(const u8* entries, u64 count, T* out) {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): extending the sign is the purpose
  for (u64 i = 0; i < count; ++i) out[i] = static_cast<T>(load_at<Stored>(entries, i));
}

template <class T>
void read_integers(const Type& type, const u8* entries, u64 count, T* out) {
  const bool is_signed = type.number == NumberClass::signed_integer;
  if (type.width == 1)
    return (is_signed ? copy_widened<std::int8_t, T> : copy_widened<u8, T>)(entries, count, out);
  if (type.width == 2)
    return (is_signed ? copy_widened<std::int16_t, T> : copy_widened<u16, T>)(entries, count, out);
  (type.width == 4 ? copy_widened<u32, T> : copy_widened<u64, T>)(entries, count, out);
}

// Writes where each of `count` values ends, if the first starts at `start`.
template <class Offset>
void rebase_offsets(const u8* offsets, u64 count, u32 start, u32* ends) {
  const u32 shift = start - static_cast<u32>(load_at<Offset>(offsets));
  u32 decreases = 0;
  for (u64 i = 0; i < count; ++i) {
    decreases |= load_at<Offset>(offsets, i + 1) < load_at<Offset>(offsets, i) ? 1 : 0;
    ends[i] = static_cast<u32>(load_at<Offset>(offsets, i + 1)) + shift;
  }
  require_valid(decreases == 0, "offsets decrease");
}

}  // namespace

Column::Column(const Field& field) : field_(&field) {
  if (field.type.layout == Layout::number && !field.has_dictionary())
    words_.resize(field.type.width / sizeof(u64));
  for (const Field& child : field.children) children_.emplace_back(child);
}

void Column::append(const ArrayReader& array, Rows rows, const Remaps& remaps) {
  if (rows.size() == 0) return;
  require_fits(length_ + rows.size());
  append_validity(array, rows);
  length_ += rows.size();
  switch (field_->type.layout) {
    case Layout::null:
      nulls_ = length_;
      return;
    case Layout::boolean:
      for (u64 row = rows.begin; row < rows.end; ++row) narrow_.push_back(array.bit(1, row) ? 1 : 0);
      return;
    case Layout::number:
      if (field_->has_dictionary()) return append_indices(array, rows, *remaps[field_->dictionary_index]);
      return append_numbers(array, rows);
    case Layout::fixed_binary:
      return append_fixed_binary(array, rows);
    case Layout::view:
      return append_views(array, rows);
    case Layout::binary:
    case Layout::list:
      return append_ranges(array, rows, remaps);
    case Layout::fixed_list:
    case Layout::structure:
      for (std::size_t i = 0; i < children_.size(); ++i)
        children_[i].append(array.child(i), array.inner_rows(rows), remaps);
  }
}

void Column::append_validity(const ArrayReader& array, Rows rows) {
  if (field_->type.layout == Layout::null || (validity_.empty() && !array.may_have_nulls())) return;
  if (validity_.empty()) validity_ = Array<u32>(length_, 1);
  u32* out = validity_.extend(rows.size());
  for (u64 i = 0; i < rows.size(); ++i) {
    out[i] = array.is_valid(rows.begin + i) ? 1 : 0;
    nulls_ += 1 - out[i];
  }
}

void Column::append_numbers(const ArrayReader& array, Rows rows) {
  const u8* entries = array.entry(rows.begin, field_->type.width);
  if (words_.empty()) return read_integers(field_->type, entries, rows.size(), narrow_.extend(rows.size()));
  const std::size_t stride = words_.size();
  for (std::size_t word = 0; word < stride; ++word) {
    u64* out = words_[word].extend(rows.size());
    for (u64 i = 0; i < rows.size(); ++i) out[i] = load_at<u64>(entries, i * stride + word);
  }
}

void Column::append_indices(const ArrayReader& array, Rows rows, const Array<u32>& remap) {
  Array<u64> indices(rows.size());
  read_integers(field_->type, array.entry(rows.begin, field_->type.width), rows.size(), indices.data());
  for (u64 i = 0; i < rows.size(); ++i) {
    const bool valid = array.is_valid(rows.begin + i);
    require_valid(!valid || indices[i] < remap.size(), "an index is outside its dictionary");
    narrow_.push_back(valid ? remap[indices[i]] : 0);
  }
}

// Takes each stretch of valid rows at once.
void Column::append_ranges(const ArrayReader& array, Rows rows, const Remaps& remaps) {
  const Type& type = field_->type;
  while (rows.size() > 0) {
    if (!array.is_valid(rows.begin)) {
      ranges_.offsets.push_back(ranges_.offsets.back());
      ++rows.begin;
      continue;
    }
    Rows stretch{rows.begin, array.may_have_nulls() ? rows.begin : rows.end};
    while (stretch.end < rows.end && array.is_valid(stretch.end)) ++stretch.end;
    rows.begin = stretch.end;

    const Rows inner = array.inner_rows(stretch);
    const u32 start = ranges_.offsets.back();
    require_fits(start + inner.size());
    u32* ends = ranges_.offsets.extend(stretch.size());
    (type.width == 4 ? rebase_offsets<i32> : rebase_offsets<i64>)(array.entry(stretch.begin, type.width),
                                                                  stretch.size(), start, ends);
    if (type.layout == Layout::list) {
      children_[0].append(array.child(0), inner, remaps);
    } else if (inner.size() > 0) {
      ranges_.bytes.append({array.bytes(2) + inner.begin, inner.size()});
    }
  }
}

void Column::append_views(const ArrayReader& array, Rows rows) {
  Bytes& bytes = ranges_.bytes;
  u32* ends = ranges_.offsets.extend(rows.size());
  for (u64 i = 0; i < rows.size(); ++i) {
    const std::string_view text =
        array.is_valid(rows.begin + i) ? array.view(rows.begin + i) : std::string_view();
    const std::size_t start = bytes.size();
    require_fits(start + text.size());
    if (text.size() > view_inline_bytes) {
      std::memcpy(bytes.extend(text.size()), text.data(), text.size());
    } else if (!text.empty()) {
      std::memcpy(bytes.extend(view_inline_bytes), text.data(),
                  view_inline_bytes);  // a fixed size needs no call
      bytes.resize(start + text.size());
    }
    ends[i] = bytes.size();
  }
}

void Column::append_fixed_binary(const ArrayReader& array, Rows rows) {
  const u64 width = field_->type.width;
  require_fits(length_ * width);
  for (u64 row = rows.begin; row < rows.end; ++row) {
    u8* out = ranges_.bytes.extend(width);
    if (width > 0 && array.is_valid(row)) {
      std::copy_n(array.entry(row, width), width, out);
    } else {
      std::fill_n(out, width, 0);
    }
    ranges_.offsets.push_back(ranges_.bytes.size());
  }
}

void Column::append_key(u64 row, std::string& key) const {
  const auto add = [&](u64 value) { key.append(reinterpret_cast<const char*>(&value), sizeof value); };
  const bool valid = validity_.empty() || validity_[row] != 0;
  key += valid ? 'v' : 'n';
  if (!valid) return;
  if (!narrow_.empty()) add(narrow_[row]);
  for (const Array<u64>& words : words_) add(words[row]);

  const Type& type = field_->type;
  Rows inner{row, row + 1};
  if (type.layout == Layout::fixed_list) inner = {row * type.width, (row + 1) * type.width};
  if (ranges_.offsets.size() > 1) {
    inner = {ranges_.offsets[row], ranges_.offsets[row + 1]};
    add(inner.size());
    if (children_.empty() && inner.size() > 0) key += ranges_.view()[row];
  }
  for (const Column& child : children_) {
    for (u64 item = inner.begin; item < inner.end; ++item) child.append_key(item, key);
  }
}

}  // namespace zipflow::detail
