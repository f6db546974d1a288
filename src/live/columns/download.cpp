// The bytes of an array's rows cross as they are. Those of a slice are then moved to bit 0 and offset 0 in
// place.
#include "device/recorder.hpp"
#include "live/columns/arrays.hpp"
#include "live/columns/bits.hpp"
#include "live/columns/destination.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 lowered_bytes_per_task = mebibyte;

OutputArray lay_out_copy(const Field& field, const ArrayShape& shape, Destination& destination) {
  OutputArray out{shape.length};
  const std::vector<HeldBuffer> held = held_buffers(field.type, shape);
  const std::size_t own_blocks = held.size() - shape.data_sizes.size();
  for (const auto& [bytes, width] : std::span(held).first(own_blocks)) {
    if (out.buffers.empty() && !shape.has_validity) {
      out.buffers.emplace_back();
    } else {
      destination.runs.push_back(
          {destination.add_buffer(out, bytes.size()), bytes.data(), bytes.size(), width});
    }
  }
  if (field.type.layout == Layout::view) destination.add_view_data(out, std::span(held).subspan(own_blocks));
  return out;
}

// Calls visit(field, shape, array) for each array of a tree, parents first. It may fill in the array.
template <class Visit>
void visit_tree(const Field& field, const ArrayShape& shape, OutputArray& array, const Visit& visit,
                bool is_root = true) {
  visit(field, shape, array);
  array.children.resize(field.children.size());
  array.dictionary.resize(field.dictionary.size());
  for (std::size_t i = 0; i < field.children.size(); ++i) {
    in_column_if(is_root ? column_of(field, i) : nullptr,
                 [&] { visit_tree(field.children[i], shape.children[i], array.children[i], visit, false); });
  }
  if (field.has_dictionary())
    visit_tree(field.dictionary[0], shape.dictionary[0], array.dictionary[0], visit, false);
}

void align_bitmap(const ArrayShape& shape, OutputBuffer& bitmap) {
  // What is in place already needs only its last byte cleared.
  const u64 kept = shape.first_bit == 0 ? align_down(shape.length, 8) : 0;
  const BitStretch bits{bitmap.memory.get(), shape.first_bit, shape.length};
  append_bits(bits.within(kept, shape.length), bitmap.memory.get(), kept);
  bitmap.size = divide_up(shape.length, 8);
}

template <class Offset>
void lower_offsets(const OutputBuffer& offsets, Offset first, ThreadPool& pool) {
  pool.run(divide_up(offsets.size, lowered_bytes_per_task), [&](std::size_t task) {
    const u64 start = task * lowered_bytes_per_task;
    const std::span stretch(reinterpret_cast<Offset*>(offsets.memory.get() + start),
                            std::min(lowered_bytes_per_task, offsets.size - start) / sizeof(Offset));
    for (Offset& offset : stretch) offset -= first;
  });
}

void start_from_zero(const Type& type, const ArrayShape& shape, OutputArray& array, ThreadPool& pool) {
  if (type.layout == Layout::null) {
    array.nulls = array.length;
    return;
  }
  if (shape.has_validity) {
    align_bitmap(shape, array.buffers[0]);
    const BitStretch validity{array.buffers[0].memory.get(), 0, shape.length};
    const std::optional<u64> nulls = stated_nulls(shape);
    array.nulls = nulls ? *nulls : count_zeros({&validity, 1}, pool);
    if (array.nulls == 0) array.buffers[0] = {};
  }
  if (type.layout == Layout::boolean) align_bitmap(shape, array.buffers[1]);
  if (!has_offsets(type)) return;
  OutputBuffer& offsets = array.buffers[1];
  if (shape.length == 0) {
    offsets.size = type.width;  // of its padding
    std::memset(offsets.memory.get(), 0, offsets.size);
  } else if (shape.first_offset != 0) {
    type.width == sizeof(u32) ? lower_offsets<u32>(offsets, shape.first_offset, pool)
                              : lower_offsets<u64>(offsets, shape.first_offset, pool);
  }
}

// Gives a copy of a loaded array buffers of its own.
void rehouse(const Field& field, OutputArray& array, std::vector<Run>& runs) {
  for (std::size_t i = 0; i < array.buffers.size(); ++i) {
    OutputBuffer& buffer = array.buffers[i];
    if (!buffer.memory) continue;
    const u8* from = std::exchange(buffer.memory, allocate_host(padded(buffer.size))).get();
    if (field.type.layout == Layout::view && i + 1 == array.buffers.size()) {
      std::memcpy(buffer.memory.get(), from, buffer.size);  // the sizes are on the host already
    } else {
      runs.push_back({buffer.memory.get(), from, buffer.size, element_width(field.type, i)});
    }
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) rehouse(field.children[i], array.children[i], runs);
  if (field.has_dictionary()) rehouse(field.dictionary[0], array.dictionary[0], runs);
}

}  // namespace

BatchState download_array(Field schema, const ArrowArray& array, Device device,
                          const TransferOptions& options) {
  std::optional<HostSpan> laying_out(Activity::lay_out);
  const ArrayShape whole = survey_array(schema, array, device, options.stream);
  Destination destination(Device::cpu(), options);
  OutputArray copy;
  visit_tree(schema, whole, copy, [&](const Field& field, const ArrayShape& shape, OutputArray& out) {
    out = lay_out_copy(field, shape, destination);
  });
  laying_out.reset();
  const u64 crossed = download(card_for(device), std::move(destination.runs), options);
  laying_out.emplace(Activity::lay_out);
  ThreadPool pool(options.threads);
  visit_tree(schema, whole, copy, [&](const Field& field, const ArrayShape& shape, OutputArray& out) {
    start_from_zero(field.type, shape, out, pool);
  });
  return {std::move(schema), std::move(copy), crossed, Device::cpu()};
}

BatchState download_batch(const BatchState& batch) {
  const Recorder recorder("to_cpu", nullptr);
  BatchState copy{batch.schema, batch.array, batch.stored_bytes, Device::cpu()};
  std::vector<Run> runs;
  rehouse(copy.schema, copy.array, runs);
  download(card_for(batch.device), std::move(runs), {.stream = batch.stream});
  return copy;
}

}  // namespace zipflow::detail
