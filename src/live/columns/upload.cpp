// A joined array is made of parts: some rows of one array of each batch. All of this runs before the first
// byte crosses, so it reads only the ends of offsets and asks the driver for nothing but each joined buffer.
#include "device/recorder.hpp"
#include "ir/memory.hpp"
#include "live/columns/arrays.hpp"
#include "live/columns/destination.hpp"
#include "live/columns/sharing.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail {
namespace {

using Parts = std::span<const ArrayShape>;

void widen_offsets(Field& field) {
  if (!field.widen_offsets())
    fail(ErrorCode::unsupported,
         "its maps have too many entries for one array; transfer fewer batches at once");
}

class Joiner {
 public:
  Joiner(Device device, const TransferOptions& options)
      : options_(options), destination_(device, options), pool_(options.threads) {}

  OutputArray join_root(Field& root, std::span<const ArrowArray* const> arrays) {
    root_ = &root;
    // A guess that suits flat tables, since growing costs as much as filling.
    destination_.runs.reserve(2 * arrays.size() * (root.children.size() + 1));
    std::vector<ArrayShape> parts;
    parts.reserve(arrays.size());
    for (const ArrowArray* array : arrays) parts.push_back(survey_rows(root, *array, 0, array->length));
    return join(root, parts);
  }

  std::vector<Run> runs() && { return std::move(destination_.runs); }

 private:
  OutputArray join(Field& field, Parts parts) {
    OutputArray out;
    for (const ArrayShape& part : parts) out.length = add_counts(out.length, part.length);
    const Layout layout = field.type.layout;
    if (layout == Layout::null) return {out.length, out.length};

    join_validity(out, field.type, parts);
    if (field.has_dictionary()) {
      join_indices(out, field, parts);
    } else if (layout == Layout::boolean) {
      join_bitmap(out, field.type, parts, 1);
    } else if (layout == Layout::number || layout == Layout::fixed_binary) {
      join_values(out, field.type, parts);
    } else if (layout == Layout::view) {
      join_views(out, field, parts);
    } else if (has_offsets(field.type)) {
      join_offsets(out, field, parts);
    }
    for (std::size_t i = 0; i < field.children.size(); ++i) {
      const Field* column = &field == root_ ? column_of(field, i) : nullptr;
      if (column != nullptr) column_ = column;
      in_column_if(column, [&] { out.children.push_back(join_child(field, parts, i)); });
    }
    return out;
  }

  OutputArray join_child(Field& parent, Parts parts, std::size_t index) {
    std::vector<ArrayShape> children;
    children.reserve(parts.size());
    for (const ArrayShape& part : parts) children.push_back(survey_child(parent, part, index));
    return join(parent.children[index], children);
  }

  static BitStretch bits_of(const Type& type, const ArrayShape& part, std::size_t buffer) {
    const bool is_held = buffer == 0 ? part.has_validity : part.length > 0;
    return {is_held ? held_start(type, part, buffer) : nullptr, part.first_bit, part.length};
  }

  void join_validity(OutputArray& out, const Type& type, Parts parts) {
    std::vector<BitStretch> uncounted;
    for (const ArrayShape& part : parts) {
      const std::optional<u64> nulls = stated_nulls(part);
      out.nulls += nulls.value_or(0);
      if (!nulls) uncounted.push_back(bits_of(type, part, 0));
    }
    out.nulls += count_zeros(uncounted, pool_);
    if (out.nulls > 0) return join_bitmap(out, type, parts, 0);
    out.buffers.emplace_back();
  }

  void join_bitmap(OutputArray& out, const Type& type, Parts parts, std::size_t buffer) {
    std::vector<BitStretch> stretches;
    stretches.reserve(parts.size());
    for (const ArrayShape& part : parts) stretches.push_back(bits_of(type, part, buffer));
    add_bitmap_runs(stretches, destination_.add_buffer(out, divide_up(out.length, 8)), destination_.runs);
  }

  // The next buffer: make_run(index, to) gives size_of(part) bytes for each part that has any.
  template <class Size, class MakeRun>
  void join_buffer(OutputArray& out, Parts parts, const Size& size_of, const MakeRun& make_run) {
    u64 bytes = 0;
    for (const ArrayShape& part : parts) bytes = add_counts(bytes, size_of(part));
    u8* to = destination_.add_buffer(out, bytes);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (size_of(parts[i]) > 0) to += destination_.runs.emplace_back(make_run(i, to)).bytes;
    }
  }

  template <class Size>
  void join_plain(OutputArray& out, const Type& type, Parts parts, const Size& size_of) {
    const std::size_t buffer = out.buffers.size();
    const u32 width = element_width(type, buffer);
    join_buffer(out, parts, size_of, [&](std::size_t i, u8* to) {
      return Run{to, held_start(type, parts[i], buffer), size_of(parts[i]), width};
    });
  }

  static auto rows_of(u64 bytes) {
    return [bytes](const ArrayShape& part) { return part.length * bytes; };
  }

  void join_values(OutputArray& out, const Type& type, Parts parts) {
    join_plain(out, type, parts, rows_of(type.width));
  }

  void join_indices(OutputArray& out, Field& field, Parts parts) {
    const SharedEntries shared = share_entries(field, parts, options_.stop);
    join_buffer(out, parts, rows_of(field.type.width), [&](std::size_t i, u8* to) {
      return indices_run(field, parts[i], shared.renumberings[i], column_, to);
    });
    out.dictionary.push_back(join(field.dictionary[0], shared.values));
  }

  void join_views(OutputArray& out, const Field& field, Parts parts) {
    const SharedViewData shared = share_view_data(field.type, parts);
    join_buffer(out, parts, rows_of(view_bytes), [&](std::size_t i, u8* to) {
      return views_run(field, parts[i], shared.renumberings[i], column_, to);
    });
    destination_.add_view_data(out, shared.buffers);
  }

  void join_offsets(OutputArray& out, Field& field, Parts parts) {
    const Type given = field.type;
    const auto inner_size = [&](const ArrayShape& part) { return child_length(given, part); };
    u64 total = 0;
    for (const ArrayShape& part : parts) total = add_counts(total, inner_size(part));
    if (total > greatest_offset(given)) widen_offsets(field);

    const u32 width = field.type.width;
    u8* offsets = destination_.add_buffer(out, (out.length + 1) * width);
    static constexpr u8 zero[sizeof(u64)] = {};
    if (out.length == 0) destination_.runs.push_back({offsets, zero, width, width});
    u64 row = 0;
    u64 base = 0;
    for (const ArrayShape& part : parts) {
      if (part.length == 0) continue;
      const u64 count = part.length + (row + part.length == out.length ? 1 : 0);
      destination_.runs.push_back(offsets_run(given, part, count, base, width, offsets + row * width));
      row += part.length;
      base += inner_size(part);
    }
    if (given.layout == Layout::binary) join_plain(out, given, parts, inner_size);
  }

  const TransferOptions& options_;
  const Field* root_ = nullptr;
  const Field* column_ = nullptr;  // that is being joined
  Destination destination_;
  ThreadPool pool_;
};

}  // namespace

BatchState upload_arrays(Field schema, std::span<const ArrowArray* const> arrays, Device device,
                         const TransferOptions& options) {
  const std::shared_ptr<Card> card = card_for(device);
  // Earlier work may still be writing to pinned arrays.
  if (card) card->gpu().finish_stream(options.stream);
  std::optional<HostSpan> laying_out(Activity::lay_out);
  // One batch tells if the caller has mistaken the side, and asking the driver about all would take too long.
  const auto sample = std::ranges::find_if(arrays, [](const ArrowArray* array) { return array->length > 0; });
  if (sample != arrays.end()) survey_array(schema, **sample, Device::cpu(), nullptr);

  Joiner joiner(device, options);
  OutputArray array = joiner.join_root(schema, arrays);
  laying_out.reset();
  const u64 crossed = upload(card, std::move(joiner).runs(), options);
  return {std::move(schema), std::move(array), crossed, device, options.stream};
}

}  // namespace zipflow::detail
