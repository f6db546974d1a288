#include "runtime/output.hpp"

namespace zipflow::detail {
namespace {

struct ExportedArray {
  std::vector<OutputBuffer> owned;
  std::vector<const void*> buffers;
  std::vector<ArrowArray> nested;  // the children, then the dictionary
  std::vector<ArrowArray*> children;

  ~ExportedArray() {
    for (ArrowArray& array : nested) {
      if (array.release != nullptr) array.release(&array);
    }
  }
};

void export_tree(const OutputArray& array, ArrowArray* out) {
  auto owner = std::make_unique<ExportedArray>();
  owner->owned = array.buffers;
  owner->buffers.reserve(array.buffers.size() + 1);  // importers want the list itself to exist, even if empty
  for (const OutputBuffer& buffer : array.buffers) owner->buffers.push_back(buffer.memory.get());
  owner->nested.resize(array.children.size() + array.dictionary.size());
  for (std::size_t i = 0; i < array.children.size(); ++i) {
    export_tree(array.children[i], owner->children.emplace_back(&owner->nested[i]));
  }
  if (!array.dictionary.empty()) export_tree(array.dictionary[0], &owner->nested.back());

  *out = {.length = static_cast<i64>(array.length),
          .null_count = static_cast<i64>(array.nulls),
          .n_buffers = static_cast<i64>(array.buffers.size()),
          .n_children = static_cast<i64>(array.children.size()),
          .buffers = owner->buffers.data(),
          .children = owner->children.data(),
          .dictionary = array.dictionary.empty() ? nullptr : &owner->nested.back(),
          .release = [](ArrowArray* exported) {
            delete static_cast<ExportedArray*>(exported->private_data);
            exported->release = nullptr;
          }};
  out->private_data = owner.release();
}

}  // namespace

u64 buffer_bytes(const OutputArray& array) {
  u64 bytes = 0;
  for_each_buffer(array, [&](const OutputBuffer& buffer) { bytes += buffer.size; });
  return bytes;
}

void export_array(const OutputArray& array, ArrowDeviceType type, i64 device_id, ArrowDeviceArray* out) {
  *out = {.device_id = device_id, .device_type = type};
  export_tree(array, &out->array);
}

}  // namespace zipflow::detail
