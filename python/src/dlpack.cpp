// DLPack's capsules, with and without a version, in both directions. nanobind's own arrays pass no stream to
// a producer, and need the GIL to be released.
#include <nanobind/ndarray.h>

#include "calls.hpp"
#include "memory.hpp"

namespace zipflow::python {
namespace {

using Tensor = nb::dlpack::dltensor;

struct PlainTensor {
  static constexpr const char* name = "dltensor";
  static constexpr const char* used_name = "used_dltensor";

  Tensor tensor;
  void* context = nullptr;
  void (*deleter)(PlainTensor*) = nullptr;
};

struct VersionedTensor {
  static constexpr const char* name = "dltensor_versioned";
  static constexpr const char* used_name = "used_dltensor_versioned";
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t copied = 2;

  std::uint32_t major = 1;
  std::uint32_t minor = 0;
  void* context = nullptr;
  void (*deleter)(VersionedTensor*) = nullptr;
  std::uint64_t flags = 0;
  Tensor tensor;
};

struct TensorLayout {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // in elements
  nb::dlpack::dtype type;
};

template <class Managed>
nb::object tensor_capsule(Managed managed, const Memory& memory, TensorLayout layout) {
  struct Export {
    Managed managed;
    Memory memory;
    TensorLayout layout;
  };
  auto held = std::make_unique<Export>(managed, memory, std::move(layout));
  held->managed.context = held.get();
  held->managed.deleter = [](Managed* self) { delete static_cast<Export*>(self->context); };
  held->managed.tensor = {.data = memory.data,
                          .device = {is_gpu(memory.device) ? nb::device::cuda::value : nb::device::cpu::value,
                                     memory.device.index},
                          .ndim = static_cast<std::int32_t>(held->layout.shape.size()),
                          .dtype = held->layout.type,
                          .shape = held->layout.shape.data(),
                          .strides = held->layout.strides.data()};
  PyObject* capsule = PyCapsule_New(&held->managed, Managed::name, [](PyObject* self) {
    // A consumer renames the capsule when it takes the tensor.
    if (PyCapsule_IsValid(self, Managed::name) == 0) return;
    auto* unused = static_cast<Managed*>(PyCapsule_GetPointer(self, Managed::name));
    unused->deleter(unused);
  });
  if (capsule == nullptr) throw nb::python_error();
  std::ignore = held.release();
  return nb::steal(capsule);
}

nb::object export_dlpack(const Memory& memory, std::vector<std::int64_t> shape,
                         std::vector<std::int64_t> strides, std::uint8_t code, std::uint8_t bits,
                         bool versioned, bool copied) {
  TensorLayout layout{std::move(shape), std::move(strides), {code, bits, 1}};
  if (!versioned) return tensor_capsule(PlainTensor{}, memory, std::move(layout));
  const std::uint64_t flags =
      (memory.writable ? 0 : VersionedTensor::read_only) | (copied ? VersionedTensor::copied : 0);
  return tensor_capsule(VersionedTensor{.flags = flags}, memory, std::move(layout));
}

// (memory, shape, strides or None, (code, bits, lanes)). The memory is as long as if it were contiguous.
template <class Managed>
nb::object take_tensor(nb::handle capsule) {
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), Managed::name));
  Memory memory;
  if constexpr (std::is_same_v<Managed, VersionedTensor>) {
    if (managed->major != 1) throw Error(ErrorCode::unsupported, "the tensor is not of DLPack's version 1");
    memory.writable = (managed->flags & VersionedTensor::read_only) == 0;
  }
  PyCapsule_SetName(capsule.ptr(), Managed::used_name);
  memory.owner = release_with_gil(managed, [](void* held) {
    auto* self = static_cast<Managed*>(held);
    if (self->deleter != nullptr) self->deleter(self);
  });

  const Tensor& tensor = managed->tensor;
  const std::vector shape(tensor.shape, tensor.shape + tensor.ndim);
  std::optional<std::vector<std::int64_t>> strides;
  if (tensor.strides != nullptr) strides.emplace(tensor.strides, tensor.strides + tensor.ndim);
  memory.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  memory.size = tensor.dtype.bits * tensor.dtype.lanes / 8;
  for (const std::int64_t length : shape) memory.size *= length;
  const int kind = tensor.device.device_type;
  if (kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value)
    memory.device = Device::cuda(tensor.device.device_id);
  return nb::make_tuple(memory, shape, strides,
                        nb::make_tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes));
}

nb::object import_dlpack(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), VersionedTensor::name) != 0)
    return take_tensor<VersionedTensor>(capsule);
  if (PyCapsule_IsValid(capsule.ptr(), PlainTensor::name) != 0) return take_tensor<PlainTensor>(capsule);
  throw nb::type_error("__dlpack__ did not return an unused DLPack capsule");
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  module.def("export_dlpack", export_dlpack);
  module.def("import_dlpack", import_dlpack, nb::arg().none());
}

}  // namespace zipflow::python
