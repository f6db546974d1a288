// A buffer is allocated only once frames of that very size have been found, and an array is handed out only
// once its offsets, indices and views have been checked.
#include "frames/arrays/arrays.hpp"
#include "frames/arrays/passes.hpp"

namespace zipflow::detail {
namespace {

using zf::arrays::Job;

class CompressedArrayReader {
 public:
  CompressedArrayReader(Compressor& compressor, std::span<const u8> compressed, const OutputMemory& memory)
      : compressor_(compressor), rest_(compressed), memory_(memory) {}

  DecompressedArray read() {
    const u64 size = rest_.size();
    ArrayHead head = read_head();
    OutputArray array = read_array(head.schema, head.shape);
    return {std::move(head.schema), std::move(array), size - rest_.size()};
  }

 private:
  ArrayHead read_head() {
    ArrayHeader header{};
    require_whole(rest_.size() >= sizeof header);
    compressor_.copy(&header, rest_.data(), sizeof header);
    check_array_header(header, rest_.size());
    Bytes bytes(header.head_size);
    compressor_.copy(bytes.data(), rest_.data(), bytes.size());
    rest_ = rest_.subspan(bytes.size());
    return read_array_head(bytes);
  }

  OutputBuffer allocate(u64 size) const {
    OutputBuffer buffer{memory_.on_device(align_up(std::max<u64>(size, 1), memory_alignment)), size};
    compressor_.require_reach({buffer.memory.get(), size}, "the allocator's block");
    return buffer;
  }

  OutputBuffer read_buffer(u64 size) {
    if (size == 0) return allocate(0);
    const FrameRun run = compressor_.find_frames(rest_);
    require_intact(run.raw_bytes() == size, "a buffer's size does not fit its array");
    rest_ = rest_.subspan(run.bytes.size());
    OutputBuffer buffer = allocate(size);
    compressor_.decompress(run, {buffer.memory.get(), size});
    return buffer;
  }

  OutputArray read_array(const Field& field, const ArrayShape& shape) {
    OutputArray array{shape.length, field.type.layout == Layout::null ? shape.length : 0};
    std::vector<const u8*> addresses;
    for (const StoredBuffer& stored : stored_buffers(field.type, shape)) {
      const bool absent = array.buffers.empty() && !shape.has_validity;
      array.buffers.push_back(absent ? OutputBuffer{} : read_buffer(stored.size));
      addresses.push_back(array.buffers.back().memory.get());
    }
    if (const char* cause = find_bad_entries(compressor_, field, shape, addresses)) fail_corrupt(cause);
    if (!array.buffers.empty()) start_from_zero(field.type, shape, array);
    if (field.type.layout == Layout::view)
      array.buffers.push_back({data_sizes_buffer(compressor_, shape), shape.data_sizes.size() * sizeof(u64)});

    for (std::size_t i = 0; i < field.children.size(); ++i)
      array.children.push_back(read_array(field.children[i], shape.children[i]));
    if (field.has_dictionary())
      array.dictionary.push_back(read_array(field.dictionary[0], shape.dictionary[0]));
    return array;
  }

  void start_from_zero(const Type& type, const ArrayShape& shape, OutputArray& array) const {
    if (shape.has_validity) array.nulls = align_bitmap(shape, array.buffers[0]);
    if (array.nulls == 0) array.buffers[0] = {};
    if (type.layout == Layout::boolean && shape.first_bit != 0) align_bitmap(shape, array.buffers[1]);
    if (!has_offsets(type)) return;
    u8* offsets = array.buffers[1].memory.get();
    if (shape.length == 0) {
      array.buffers[1].size = type.width;
      compressor_.copy(offsets, &shape.first_offset, type.width);
    } else if (shape.first_offset != 0) {
      run_pass(compressor_, {.job = Job::lower_offsets,
                             .width = type.width,
                             .rows = shape.length,
                             .entries = offsets,
                             .out = offsets,
                             .low = shape.first_offset});
    }
  }

  // Returns its number of zeros.
  u64 align_bitmap(const ArrayShape& shape, OutputBuffer& bitmap) const {
    if (shape.length == 0) return 0;
    const OutputBuffer stored = bitmap;
    if (shape.first_bit != 0) bitmap = allocate(divide_up(shape.length, 8));
    return run_pass(compressor_, {.job = Job::align_bitmap,
                                  .first_bit = shape.first_bit,
                                  .rows = shape.length,
                                  .bitmap = stored.memory.get(),
                                  .out = bitmap.memory.get()});
  }

  Compressor& compressor_;
  std::span<const u8> rest_;
  const OutputMemory& memory_;
};

}  // namespace

DecompressedArray decompress_array(Compressor& compressor, std::span<const u8> compressed,
                                   const OutputMemory& memory) {
  return CompressedArrayReader(compressor, compressed, memory).read();
}

}  // namespace zipflow::detail
