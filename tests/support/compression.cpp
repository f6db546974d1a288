#include "support/compression.hpp"

#include "runtime/loader.hpp"

namespace zipflow::testing {
namespace {

void copy_and_wait(Device device, void* to, const void* from, u64 bytes) {
  if (bytes == 0) return;
  const std::shared_ptr<Card> card = card_for(device);
  if (!card) return static_cast<void>(std::memcpy(to, from, bytes));
  card->gpu().copy(to, from, bytes, nullptr);
  card->gpu().finish_stream(nullptr);
}

// Points an exported array at copies of its buffers on the host.
void bring_to_host(Device device, const Field& field, ArrowArray& array, std::deque<Block>& copies) {
  const auto bring = [&](i64 index, u64 size) {
    if (array.buffers[index] == nullptr) return;
    array.buffers[index] = copies
                               .emplace_back(PlacedBytes::read_from(
                                   device, {static_cast<const std::byte*>(array.buffers[index]), size}))
                               .data();
  };
  const auto [layout, width] = std::pair(field.type.layout, u64{field.type.width});
  const u64 rows = array.length;
  if (layout != Layout::null) bring(0, divide_up(rows, 8));
  if (layout == Layout::boolean) bring(1, divide_up(rows, 8));
  if (layout == Layout::number || layout == Layout::fixed_binary) bring(1, rows * width);
  if (layout == Layout::binary || layout == Layout::list) bring(1, (rows + 1) * width);
  if (layout == Layout::binary) bring(2, load_at<u32>(array.buffers[1], rows * width / sizeof(u32)));
  if (layout == Layout::view) {
    bring(1, rows * 16);
    for (i64 i = 2; i + 1 < array.n_buffers; ++i)
      bring(i, load_at<u64>(array.buffers[array.n_buffers - 1], i - 2));
  }
  for (i64 i = 0; i < array.n_children; ++i)
    bring_to_host(device, field.children[i], *array.children[i], copies);
  if (field.has_dictionary()) bring_to_host(device, field.dictionary[0], *array.dictionary, copies);
}

}  // namespace

PlacedBytes::PlacedBytes(Device device, u64 size, u64 offset) : device_(device) {
  const std::shared_ptr<Card> card = card_for(device);
  const u64 block = std::max<u64>(offset + size, 1);
  memory_ = card ? card->allocate(block, nullptr) : allocate_host(block);
  if (card) card->gpu().finish_stream(nullptr);
  span_ = {reinterpret_cast<std::byte*>(memory_.get()) + offset, size};
}

PlacedBytes::PlacedBytes(Device device, const Block& bytes, u64 offset)
    : PlacedBytes(device, bytes.size(), offset) {
  write_to(device, span_, bytes);
}

Block PlacedBytes::read_from(Device device, std::span<const std::byte> bytes) {
  Block copy(bytes.size());
  copy_and_wait(device, copy.data(), bytes.data(), bytes.size());
  return copy;
}

void PlacedBytes::write_to(Device device, std::span<std::byte> place, const Block& bytes) {
  copy_and_wait(device, place.data(), bytes.data(), bytes.size());
}

Block compressed_on(Device device, const Block& raw, unsigned width) {
  const PlacedBytes input(device, raw);
  const PlacedBytes output(device, compress_bound(raw.size()));
  const u64 size = compress(input.span(), output.span(), {.device = device, .width = width});
  return PlacedBytes::read_from(device, output.span().first(size));
}

Block decompressed_on(Device device, const Block& compressed) {
  const PlacedBytes input(device, compressed);
  const PlacedBytes output(device, decompressed_size(input.span(), {device}));
  EXPECT_EQ(decompress(input.span(), output.span(), {device}), output.span().size());
  return output.read();
}

void* RationedAllocator::allocate(std::size_t bytes, Stream) {
  if (left > 0) {
    --left;
  } else if (when_gone) {
    when_gone();
  } else {
    return nullptr;
  }
  const PlacedBytes block(device_, bytes);
  return blocks.emplace(block.span().data(), block).first->first;
}

PlacedArray::PlacedArray(Device device, const Data& data, u64 offset) : data_(data) {
  const Node& root = describe(device, data_, offset);
  schema = root.schema;
  array = device == Device::cpu() ? ArrowDeviceArray{root.array, -1, ARROW_DEVICE_CPU}
                                  : ArrowDeviceArray{root.array, device.index, ARROW_DEVICE_CUDA};
}

PlacedArray::Node& PlacedArray::describe(Device device, const Data& data, u64 offset) {
  Node& node = nodes_.emplace_back();
  for (const Block& block : data.buffers)
    node.buffers.push_back(block.empty() ? nullptr
                                         : buffers_.emplace_back(device, block, offset).span().data());
  for (const Data& child : data.children) {
    Node& described = describe(device, child, offset);
    node.child_schemas.push_back(&described.schema);
    node.child_arrays.push_back(&described.array);
  }
  Node* values = data.dictionary.empty() ? nullptr : &describe(device, data.dictionary[0], offset);
  const auto children = static_cast<i64>(data.children.size());
  node.schema = {data.format.c_str(),
                 data.name.c_str(),
                 data.metadata.empty() ? nullptr : data.metadata.data(),
                 data.flags,
                 children,
                 node.child_schemas.data(),
                 values ? &values->schema : nullptr,
                 [](ArrowSchema*) { ADD_FAILURE() << "the schema was released"; }};
  node.array = {static_cast<i64>(data.length),
                data.null_count,
                static_cast<i64>(data.offset),
                static_cast<i64>(node.buffers.size()),
                children,
                node.buffers.data(),
                node.child_arrays.data(),
                values ? &values->array : nullptr,
                [](ArrowArray*) { ADD_FAILURE() << "the array was released"; }};
  return node;
}

Block compressed_array_on(Device device, const Data& data) {
  const PlacedArray input(device, data);
  const PlacedBytes output(device, compress_bound(input.schema, input.array));
  return PlacedBytes::read_from(device,
                                output.span().first(compress(input.schema, input.array, output.span())));
}

Data decompressed_array_on(Device device, const Block& compressed) {
  const PlacedBytes input(device, compressed);
  ArrowSchema schema;
  ArrowDeviceArray array;
  decompress(input.span(), &schema, &array, {device});
  EXPECT_EQ(array.device_type, device == Device::cpu() ? ARROW_DEVICE_CPU : ARROW_DEVICE_CUDA);
  EXPECT_EQ(array.device_id, device == Device::cpu() ? -1 : device.index);
  std::deque<Block> copies;
  bring_to_host(device, import_array_schema(schema), array.array, copies);
  Data data = read_array(schema, array.array);
  array.array.release(&array.array);
  schema.release(&schema);
  return data;
}

std::vector<frames::Recipe> recipes_of_width(u8 width) {
  using enum frames::Method;
  std::vector<frames::Recipe> recipes{{width, entropy}};
  for (const frames::Method method : {packed, patched, binned}) {
    for (const u8 filters : {0, 1, 2, 3}) recipes.push_back({width, method, filters});
  }
  return recipes;
}

Block shrinkable_bytes(u64 size, u32 width) {
  const auto value = [=](u64 row, u64) {
    return row % 509 == 7 ? u64{3} << (4 * width + 1) : row / 37 % 3 + row / 1000 % 2;
  };
  Block bytes = block_of(values_of(divide_up(size, width), value), width);
  bytes.resize(size);
  return bytes;
}

Block frame_with_choice(Device device, const Block& raw, const frames::Choice& choice) {
  const u32 segments = frames::segment_count(raw.size());
  const std::vector<frames::Choice> choices(segments, choice);
  std::vector<frames::Forecast> forecasts(segments, {choice.recipe});
  const auto* first = reinterpret_cast<const u8*>(choices.data());
  const PlacedBytes scratch(device, Block(first, first + Sampled::scratch_bytes(raw.size())));
  const PlacedBytes input(device, raw);
  const PlacedBytes output(device, frames::plain_frame_size(raw.size()));
  const std::shared_ptr<Card> card = card_for(device);
  const Memory stored = card ? card->borrow_pinned(sizeof(u64)) : allocate_host(sizeof(u64));
  (card ? make_gpu_codec(card) : make_cpu_codec(1))
      ->encode({input.bytes(), scratch.bytes().data(), forecasts.data()}, {0, raw.size()}, output.bytes(),
               reinterpret_cast<u64*>(stored.get()), nullptr);
  Block frame = output.read();
  frame.resize(load_at<u64>(stored.get()));
  reseal_frame(frame);
  return frame;
}

Block frame_with_recipe(const Block& raw, frames::Recipe recipe) {
  return frame_with_choice(Device::cpu(), raw, {recipe});
}

frames::Record record_in(const Block& frame, u32 segment) {
  return load_at<frames::Record>(&frame.at(frames::record_offset(segment)));
}

void reseal_frame(std::span<u8> frame) {
  u64 sum = 0;
  make_cpu_codec(1)->add_checksum(frame, &sum, nullptr);
  store_at(&frame[offsetof(frames::Header, checksum)], sum);
}

}  // namespace zipflow::testing
