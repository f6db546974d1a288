// Calling zipflow.h from tests. A status becomes an Error again, and each call is held to the header's rules.
#pragma once

#include <cstring>

#include "support/compression.hpp"
#include "zipflow/zipflow.h"

namespace zipflow::testing::c_calls {

inline constexpr zipflow_device c_cpu{ZIPFLOW_DEVICE_CPU, 0};
inline constexpr zipflow_device c_gpu{ZIPFLOW_DEVICE_CUDA, 0};
inline constexpr int junk = 0x5a;

struct Release {
  void operator()(const zipflow_bytes* handle) const { zipflow_bytes_release(handle); }
  void operator()(zipflow_allocator* handle) const { zipflow_allocator_release(handle); }
  void operator()(zipflow_stop* handle) const { zipflow_stop_release(handle); }
  void operator()(zipflow_trace* handle) const { zipflow_trace_release(handle); }
  void operator()(zipflow_table* handle) const { zipflow_table_release(handle); }
  void operator()(zipflow_batch* handle) const { zipflow_batch_release(handle); }
  void operator()(zipflow_reader* handle) const { zipflow_reader_release(handle); }
  void operator()(zipflow_coding* handle) const { zipflow_coding_release(handle); }
  void operator()(zipflow_manager* handle) const { zipflow_manager_release(handle); }
  void operator()(zipflow_buffer* handle) const { zipflow_buffer_release(handle); }
  void operator()(zipflow_lease* handle) const { zipflow_lease_release(handle); }
};

template <class Handle>
class Owned {
 public:
  explicit Owned(Handle* handle) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Owned() { reset(); }

  void reset() { Release()(std::exchange(handle_, nullptr)); }
  operator Handle*() const { return handle_; }
  Handle* operator->() const { return handle_; }

 private:
  Handle* handle_;
};

// `output` is what must be zero after a failure.
inline void throw_unless_ok(zipflow_status status, const zipflow_error& error, const void* output = nullptr,
                            u64 output_bytes = 0) {
  EXPECT_EQ(error.message[0] == '\0', status == ZIPFLOW_OK);
  if (status == ZIPFLOW_OK) return;
  const auto* first = static_cast<const u8*>(output);
  EXPECT_EQ(Block(first, first + output_bytes), Block(output_bytes)) << error.message;
  throw Error(static_cast<ErrorCode>(status), error.message);
}

template <class Function, class... Arguments>
void call(Function function, const Arguments&... arguments) {
  zipflow_error error{"stale"};
  throw_unless_ok(function(arguments..., &error), error);
}

// For a function whose output follows `arguments`.
template <class Output, class Function, class... Arguments>
Output get(Function function, const Arguments&... arguments) {
  Output output;
  std::memset(&output, junk, sizeof(Output));
  u64 tag = 0;
  if constexpr (requires { output.struct_size; }) {
    output.struct_size = sizeof(Output);
    tag = sizeof(output.struct_size);
  }
  zipflow_error error{"stale"};
  throw_unless_ok(function(arguments..., &output, &error), error, reinterpret_cast<u8*>(&output) + tag,
                  sizeof(Output) - tag);  // NOLINT(bugprone-sizeof-expression): an output may be a pointer
  return output;
}

template <class Handle, class Function, class... Arguments>
Owned<Handle> make(Function function, const Arguments&... arguments) {
  return Owned<Handle>(get<Handle*>(function, arguments...));
}

template <class Function, class... Arguments>
std::string text_from(Function function, const Arguments&... arguments) {
  const auto text = make<const zipflow_bytes>(function, arguments...);
  EXPECT_EQ(std::strlen(text->data), text->size);
  return text->data;
}

template <class Options>
Options sized(Options options) {
  options.struct_size = sizeof(Options);
  return options;
}

inline Packed pack_in_c(const Data& table, const zipflow_pack_options& options = {}) {
  ArrowArrayStream input = stream_of({table});
  const zipflow_pack_options tagged = sized(options);
  const auto packed = make<const zipflow_bytes>(zipflow_pack_to_memory, &input, &tagged);
  const auto* first = reinterpret_cast<const std::byte*>(packed->data);
  return {first, first + packed->size};
}

inline Owned<zipflow_table> open_in_c(const Packed& packed) {
  return make<zipflow_table>(zipflow_table_open_bytes, packed.data(), packed.size(), nullptr, nullptr);
}

inline Owned<zipflow_batch> load_in_c(const zipflow_table* table, const zipflow_load_options& options) {
  const zipflow_load_options tagged = sized(options);
  return make<zipflow_batch>(zipflow_table_load, table, &tagged);
}

// Releases both.
inline Data take_array(ArrowSchema schema, ArrowArray array) {
  Data data = read_array(schema, array);
  array.release(&array);
  schema.release(&schema);
  return data;
}

inline Data read_in_c(const zipflow_batch* batch) {
  const auto copy = make<zipflow_batch>(zipflow_batch_to_cpu, batch);
  return take_array(get<ArrowSchema>(zipflow_batch_export_schema, copy),
                    get<ArrowArray>(zipflow_batch_export_array, copy));
}

// A C allocator in front of a RationedAllocator.
struct Rations {
  explicit Rations(Device device, u64 blocks = ~u64{0}) : source(device) { source.left = blocks; }

  static void* allocate(void* context, u64 bytes, zipflow_stream stream) {
    auto& self = *static_cast<Rations*>(context);
    self.last_stream = stream;
    return self.source.allocate(bytes, stream);
  }
  static void deallocate(void* context, void* block, u64 bytes, zipflow_stream stream) {
    RationedAllocator& blocks = static_cast<Rations*>(context)->source;
    EXPECT_EQ(blocks.blocks.at(block).span().size(), bytes);
    blocks.deallocate(block, bytes, stream);
  }
  static void release(void* context) { ++static_cast<Rations*>(context)->releases; }

  Owned<zipflow_allocator> handle() {
    return make<zipflow_allocator>(zipflow_allocator_create, &allocate, &deallocate, &release, this);
  }

  RationedAllocator source;
  zipflow_stream last_stream = nullptr;
  int releases = 0;
};

class CBackendTest : public BackendTest {
 protected:
  static zipflow_device c_device() { return GetParam() == Backend::cpu ? c_cpu : c_gpu; }
};

// Two columns of one shape, so that the emulator compiles a single kernel.
inline Data two_columns(u64 rows) {
  return table_of({numbers("a", "l",
                           values_of(
                               rows, [](u64, u64 noise) { return noise % 200; }, 1)),
                   numbers("b", "l",
                           values_of(
                               rows, [](u64, u64 noise) { return noise % 200; }, 2))});
}

inline Packed pack_two_columns(const Data& table, u64 row_group_rows) {
  const std::array<zipflow_forced_plan, 2> plans{{{"a", "bitpack"}, {"b", "bitpack"}}};
  return pack_in_c(table,
                   {.row_group_rows = row_group_rows, .plans = plans.data(), .plan_count = plans.size()});
}

}  // namespace zipflow::testing::c_calls
