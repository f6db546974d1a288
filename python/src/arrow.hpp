// Arrow's C structs with shared owners, so that one can be exported any number of times, and their capsules.
#pragma once

#include "binding.hpp"

namespace zipflow::python {

inline ArrowArray& releasable(ArrowDeviceArray& array) { return array.array; }
auto& releasable(auto& other) { return other; }

template <class Struct>
void release_and_delete(Struct* held) {
  if (auto& inner = releasable(*held); inner.release != nullptr) inner.release(&inner);
  delete held;
}

// An empty struct, for a producer to fill in.
template <class Struct>
std::shared_ptr<Struct> make_owned() {
  return {new Struct{}, release_and_delete<Struct>};
}

template <class Struct>
inline constexpr const char* capsule_name = nullptr;
template <>
inline constexpr const char* capsule_name<ArrowSchema> = "arrow_schema";
template <>
inline constexpr const char* capsule_name<ArrowArray> = "arrow_array";
template <>
inline constexpr const char* capsule_name<ArrowDeviceArray> = "arrow_device_array";
template <>
inline constexpr const char* capsule_name<ArrowArrayStream> = "arrow_array_stream";
template <>
inline constexpr const char* capsule_name<ArrowDeviceArrayStream> = "arrow_device_array_stream";

template <class Struct, class Fill>
nb::capsule make_capsule(const Fill& fill) {
  auto* held = new Struct{};
  nb::capsule capsule(held, capsule_name<Struct>,
                      [](void* self) noexcept { release_and_delete(static_cast<Struct*>(self)); });
  fill(held);
  return capsule;
}

template <class Struct>
bool is_capsule_of(nb::handle capsule) {
  return PyCapsule_IsValid(capsule.ptr(), capsule_name<Struct>) != 0;
}

template <class Struct>
void move_from_capsule(nb::handle capsule, Struct& out) {
  const std::string name = capsule_name<Struct>;
  if (!is_capsule_of<Struct>(capsule)) throw nb::type_error(("expected a capsule named " + name).c_str());
  auto& held = *static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), name.c_str()));
  if (releasable(held).release == nullptr)
    throw Error(ErrorCode::invalid_argument, "the " + name + " capsule has been used already");
  out = std::exchange(held, {});
}

struct Schema {
  std::shared_ptr<const ArrowSchema> root;

  // Of anything that has `export_schema`.
  static Schema of(const auto& source) {
    const auto schema = make_owned<ArrowSchema>();
    source.export_schema(schema.get());
    return {schema};
  }

  void export_schema(ArrowSchema* out) const;
};

// An array or a record batch, on any device.
struct ArrowData {
  Schema schema;
  std::shared_ptr<const ArrowDeviceArray> array;
  std::optional<Batch> batch;  // if it came from one
  // As a batch has them, for a result of the library's.
  std::uint64_t bytes = 0;
  std::uint64_t stored_bytes = 0;

  static ArrowData of(const Batch& batch);

  Device device() const;
  void export_array(ArrowDeviceArray* out) const;
  // Throws unless it is on the CPU.
  void export_array(ArrowArray* out) const;
};

}  // namespace zipflow::python
