// Getting memory, and Python's buffer protocol in both directions.
#include "memory.hpp"

#include "calls.hpp"

namespace zipflow::python {
namespace {

Memory allocate_memory(std::size_t size, Device device, std::uintptr_t stream) {
  const auto allocator = std::make_shared<LendingAllocator>(device);
  auto* block = static_cast<std::byte*>(allocator->allocate(size, as_stream(stream)));
  allocator->lend();
  const auto give_back = [allocator, size](std::byte* held) { allocator->deallocate(held, size, nullptr); };
  return {std::shared_ptr<std::byte>(block, give_back), block, size, device};
}

Memory borrow_buffer(nb::handle object) {
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(object.ptr(), view.get(), PyBUF_C_CONTIGUOUS) != 0) throw nb::python_error();
  Memory memory{nullptr, static_cast<std::byte*>(view->buf), static_cast<std::size_t>(view->len),
                Device::cpu(), view->readonly == 0};
  memory.owner = release_with_gil(view.release(), [](void* held) {
    PyBuffer_Release(std::unique_ptr<Py_buffer>(static_cast<Py_buffer*>(held)).get());
  });
  return memory;
}

Memory slice_memory(Memory memory, std::size_t start, std::size_t size) {
  if (start > memory.size || size > memory.size - start) throw nb::index_error("the slice is out of range");
  memory.data += start;
  memory.size = size;
  return memory;
}

// Python classes can serve the buffer protocol only from 3.12 on. This base asks its subclass's `_buffer`.
struct BufferExporter {
  struct Export {
    Memory memory;
    std::string format;
    Py_ssize_t item_size = 0;
    std::vector<Py_ssize_t> shape;
    std::vector<Py_ssize_t> strides;
  };

  static std::unique_ptr<Export> describe(nb::handle self, int flags) {
    nb::object parts;
    sleep_if_ended([&] { parts = nb::steal(PyObject_CallMethod(self.ptr(), "_buffer", nullptr)); });
    if (!parts.is_valid()) throw nb::python_error();
    auto held = std::make_unique<Export>(
        nb::cast<Memory>(parts[0]), nb::cast<std::string>(parts[1]), nb::cast<Py_ssize_t>(parts[2]),
        nb::cast<std::vector<Py_ssize_t>>(parts[3]), nb::cast<std::vector<Py_ssize_t>>(parts[4]));
    const char* refusal = nullptr;
    if ((flags & PyBUF_WRITABLE) != 0 && !held->memory.writable) refusal = "the array is read-only";
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && held->shape.size() > 1)
      refusal = "the array is not in Fortran's order";
    if (refusal == nullptr) return held;
    PyErr_SetString(PyExc_BufferError, refusal);
    throw nb::python_error();
  }

  static int get(PyObject* self, Py_buffer* view, int flags) noexcept {
    *view = {};
    try {
      Export* held = describe(self, flags).release();
      const auto wants = [&](int flag) { return (flags & flag) == flag; };
      *view = {.buf = held->memory.data,
               .obj = Py_NewRef(self),
               .len = static_cast<Py_ssize_t>(held->memory.size),
               .itemsize = held->item_size,
               .readonly = !held->memory.writable,
               .ndim = wants(PyBUF_ND) ? static_cast<int>(held->shape.size()) : 1,
               .format = wants(PyBUF_FORMAT) ? held->format.data() : nullptr,
               .shape = wants(PyBUF_ND) ? held->shape.data() : nullptr,
               .strides = wants(PyBUF_STRIDES) ? held->strides.data() : nullptr,
               .internal = held};
      return 0;
    } catch (nb::python_error& error) {
      error.restore();
    } catch (const std::exception& error) {
      PyErr_SetString(PyExc_BufferError, error.what());
    }
    return -1;
  }

  static void release(PyObject*, Py_buffer* view) { delete static_cast<Export*>(view->internal); }

  // Not a class of nanobind's, since it has no C++ state.
  static nb::object make_type() {
    std::array<PyType_Slot, 3> slots{{{Py_bf_getbuffer, reinterpret_cast<void*>(get)},
                                      {Py_bf_releasebuffer, reinterpret_cast<void*>(release)}}};
    PyType_Spec spec{"zipflow._core.BufferExporter", 0, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                     slots.data()};
    PyObject* type = PyType_FromSpec(&spec);
    if (type == nullptr) throw nb::python_error();
    return nb::steal(type);
  }
};

}  // namespace

void bind_memory(nb::module_& module) {
  nb::class_<Memory>(module, "Memory")
      .def_prop_ro("address", [](const Memory& self) { return reinterpret_cast<std::uintptr_t>(self.data); })
      .def_ro("size", &Memory::size)
      .def_ro("device", &Memory::device)
      .def_ro("writable", &Memory::writable)
      .def("slice", slice_memory);
  module.attr("BufferExporter") = BufferExporter::make_type();

  module.def("allocate", [](std::size_t size, Device device, std::uintptr_t stream) {
    return without_gil([&] { return allocate_memory(size, device, stream); });
  });
  module.def("borrow_buffer", borrow_buffer);
  module.def("borrow_address", [](nb::handle owner, std::uintptr_t address, std::size_t size,
                                  bool maybe_on_gpu, bool writable) {
    auto* data = reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
    return Memory{keep(owner), data, size, maybe_on_gpu ? locate(data) : Device::cpu(), writable};
  });
  module.def("copy", [](const Memory& from, const Memory& to, std::uintptr_t stream) {
    const Device device = is_gpu(from.device) ? from.device : to.device;
    without_gil([&] { copy(from.bytes(), to.bytes(), device, as_stream(stream)); });
  });
  module.def("finish", [](Device device, std::uintptr_t stream) {
    without_gil([&] { finish(device, as_stream(stream)); });
  });
}

}  // namespace zipflow::python
