// Packs a million numbers, loads them on the best device and adds them up, with the public API alone. A
// program that has Arrow C++, nanoarrow or DuckDB gets its ArrowArrayStream from them and needs only `main`.
#include <array>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <utility>
#include <vector>
#include <zipflow/zipflow.hpp>

namespace {

// Our structs own no memory, so releasing one only marks it.
template <class Struct>
void mark_released(Struct* released) {
  released->release = nullptr;
}

// An Arrow C stream of one batch with one int64 column. It must outlive what it hands out.
class OneColumn {
 public:
  explicit OneColumn(const std::vector<std::int64_t>& values) : buffers_{nullptr, values.data()} {
    column_.length = static_cast<std::int64_t>(values.size());
  }

  ArrowArrayStream stream() {
    return {.get_schema = get_schema,
            .get_next = get_next,
            .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
            .release = mark_released,
            .private_data = this};
  }

 private:
  static int get_schema(ArrowArrayStream* stream, ArrowSchema* out) {
    auto& self = *static_cast<OneColumn*>(stream->private_data);
    *out = {.format = "+s",
            .name = "",
            .n_children = 1,
            .children = self.fields_.data(),
            .release = mark_released};
    return 0;
  }

  static int get_next(ArrowArrayStream* stream, ArrowArray* out) {
    auto& self = *static_cast<OneColumn*>(stream->private_data);
    *out = {.length = self.column_.length,
            .n_buffers = 1,  // a null validity buffer
            .n_children = 1,
            .buffers = self.buffers_.data(),
            .children = self.columns_.data(),
            .release = mark_released};
    if (std::exchange(self.sent_, true)) out->release = nullptr;  // a released array ends the stream
    return 0;
  }

  std::array<const void*, 2> buffers_;
  ArrowSchema field_{.format = "l", .name = "id", .release = mark_released};
  ArrowArray column_{.n_buffers = 2, .buffers = buffers_.data(), .release = mark_released};
  std::array<ArrowSchema*, 1> fields_{&field_};
  std::array<ArrowArray*, 1> columns_{&column_};
  bool sent_ = false;
};

}  // namespace

int main() try {
  std::vector<std::int64_t> ids(1'000'000);
  std::iota(ids.begin(), ids.end(), 1);
  OneColumn input(ids);
  ArrowArrayStream stream = input.stream();

  // zipflow::pack(&stream, "ids.zf") and Table::open("ids.zf") do the same with a file.
  const std::vector<std::byte> packed = zipflow::pack_to_memory(&stream);
  const zipflow::Table table = zipflow::Table::open(packed);
  const zipflow::Batch batch = table.load();  // on a GPU if there is one

  // Without `to_cpu`, the buffers would be device pointers, ready for your own kernels.
  ArrowDeviceArray result;
  batch.to_cpu().export_array(&result);
  const ArrowArray& column = *result.array.children[0];
  const std::int64_t* values = static_cast<const std::int64_t*>(column.buffers[1]) + column.offset;
  const std::int64_t sum = std::accumulate(values, values + column.length, std::int64_t{0});
  result.array.release(&result.array);

  std::cout << "packed " << batch.bytes() << " bytes into " << packed.size() << " as "
            << table.describe(0, 0).parts[0].plan << "\n"
            << "loaded " << batch.rows() << " rows on " << batch.device().name() << "; their sum is " << sum
            << "\n";
} catch (const zipflow::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
