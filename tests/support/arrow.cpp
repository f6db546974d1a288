#include "support/arrow.hpp"

#include <cerrno>
#include <deque>
#include <stdexcept>

#include "format/schema.hpp"

namespace zipflow::testing {
namespace {

Field field_of(const Data& data) {
  Field field{data.name, data.format, data.metadata, data.flags};
  for (const Data& child : data.children) field.children.push_back(field_of(child));
  for (const Data& values : data.dictionary) field.dictionary.push_back(field_of(values));
  return field;
}

// Owns a batch and every struct that describes it, so the sanitizers see any use after its release.
class ExportedBatch {
 public:
  explicit ExportedBatch(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  ArrowArray root() { return *describe(*data_); }

 private:
  struct Node {
    ArrowArray array;
    std::vector<const void*> buffers;
    std::vector<ArrowArray*> children;
  };

  ArrowArray* describe(const Data& data) {
    Node& node = nodes_.emplace_back();
    for (const Block& block : data.buffers) node.buffers.push_back(block.empty() ? nullptr : block.data());
    for (const Data& child : data.children) node.children.push_back(describe(child));
    node.array = {.length = static_cast<i64>(data.length),
                  .null_count = data.null_count,
                  .offset = static_cast<i64>(data.offset),
                  .n_buffers = static_cast<i64>(node.buffers.size()),
                  .n_children = static_cast<i64>(node.children.size()),
                  .buffers = node.buffers.data(),
                  .children = node.children.data(),
                  .dictionary = data.dictionary.empty() ? nullptr : describe(data.dictionary[0]),
                  .release = [](ArrowArray* array) {
                    delete static_cast<ExportedBatch*>(array->private_data);
                    array->release = nullptr;
                  }};
    return &node.array;
  }

  std::shared_ptr<const Data> data_;
  std::deque<Node> nodes_;
};

struct StreamState {
  Field schema;
  std::vector<std::shared_ptr<const Data>> batches;
  std::vector<Cut> cuts;  // empty for whole batches
  std::string failure;
  std::size_t sent = 0;

  static StreamState& of(ArrowArrayStream* stream) {
    return *static_cast<StreamState*>(stream->private_data);
  }
};

int next_batch(ArrowArrayStream* stream, ArrowArray* out) {
  StreamState& state = StreamState::of(stream);
  *out = {};
  if (state.sent == state.batches.size()) return state.failure.empty() ? 0 : EIO;
  auto* batch = new ExportedBatch(std::move(state.batches[state.sent++]));
  *out = batch->root();
  out->private_data = batch;
  if (state.cuts.empty()) return 0;
  const Cut& cut = state.cuts[state.sent - 1];
  out->offset += static_cast<i64>(cut.first);
  out->length = static_cast<i64>(cut.length);
  out->null_count = -1;
  return 0;
}

Values buffer_sizes(const Type& type, const ArrowArray& array) {
  const u64 rows = array.offset + array.length;
  const u64 bitmap = divide_up(rows, 8);
  if (type.layout == Layout::null) return {};
  Values sizes{array.buffers[0] == nullptr ? 0 : bitmap};
  if (type.layout == Layout::boolean) sizes.push_back(bitmap);
  if (type.layout == Layout::number || type.layout == Layout::fixed_binary)
    sizes.push_back(rows * type.width);
  if (type.layout == Layout::binary || type.layout == Layout::list) sizes.push_back((rows + 1) * type.width);
  if (type.layout == Layout::binary) {
    sizes.push_back(type.width == 4 ? load_at<u32>(array.buffers[1], rows)
                                    : load_at<u64>(array.buffers[1], rows));
  }
  if (type.layout == Layout::view) {
    const i64 data_buffers = array.n_buffers - 3;
    sizes.push_back(rows * 16);
    for (i64 i = 0; i < data_buffers; ++i)
      sizes.push_back(load_at<u64>(array.buffers[array.n_buffers - 1], i));
    sizes.push_back(data_buffers * sizeof(u64));
  }
  return sizes;
}

std::string read_metadata(const char* metadata) {
  if (metadata == nullptr) return "";
  std::size_t size = sizeof(u32);
  for (u32 left = 2 * load_at<u32>(metadata); left > 0; --left)
    size += sizeof(u32) + load_at<u32>(metadata + size);
  return {metadata, size};
}

ArrowArrayStream export_stream(StreamState state) {
  return {.get_schema =
              [](ArrowArrayStream* stream, ArrowSchema* out) {
                export_schema(StreamState::of(stream).schema, out);
                return 0;
              },
          .get_next = next_batch,
          .get_last_error = [](ArrowArrayStream* stream) { return StreamState::of(stream).failure.c_str(); },
          .release =
              [](ArrowArrayStream* stream) {
                delete &StreamState::of(stream);
                stream->release = nullptr;
              },
          .private_data = new StreamState(std::move(state))};
}

}  // namespace

ArrowArrayStream stream_of(std::vector<Data> batches, const std::string& failure) {
  StreamState state{.schema = field_of(batches.at(0)), .failure = failure};
  for (Data& batch : batches) state.batches.push_back(std::make_shared<const Data>(std::move(batch)));
  return export_stream(std::move(state));
}

ArrowArrayStream stream_of_cuts(Data whole, const std::vector<Cut>& cuts) {
  StreamState state{.schema = field_of(whole), .cuts = cuts};
  state.batches.assign(cuts.size(), std::make_shared<const Data>(std::move(whole)));
  return export_stream(std::move(state));
}

Data read_array(const ArrowSchema& schema, const ArrowArray& array) {
  Data data{.name = schema.name,
            .format = schema.format,
            .length = static_cast<u64>(array.length),
            .offset = static_cast<u64>(array.offset),
            .null_count = array.null_count,
            .metadata = read_metadata(schema.metadata),
            .flags = schema.flags};
  const Values sizes = buffer_sizes(parse_type(schema.format), array);
  if (array.n_buffers != static_cast<i64>(sizes.size()) || array.n_children != schema.n_children ||
      (array.dictionary == nullptr) != (schema.dictionary == nullptr)) {
    throw std::logic_error(data.name + ": the array does not fit its schema");
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto* first = static_cast<const u8*>(array.buffers[i]);
    data.buffers.emplace_back(first, first + sizes[i]);
  }
  for (i64 i = 0; i < array.n_children; ++i) {
    data.children.push_back(read_array(*schema.children[i], *array.children[i]));
  }
  if (array.dictionary != nullptr)
    data.dictionary.push_back(read_array(*schema.dictionary, *array.dictionary));
  return data;
}

Data read_batch(const Batch& batch) {
  ArrowSchema schema;
  ArrowDeviceArray exported;
  batch.to_cpu().export_array(&exported);
  batch.export_schema(&schema);
  Data data = read_array(schema, exported.array);
  exported.array.release(&exported.array);
  schema.release(&schema);
  return data;
}

}  // namespace zipflow::testing
