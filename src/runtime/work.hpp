// Lays out a load: allocates one Arrow array a column, and says where each plan of each chunk decodes to.
// The CPU and the GPU carry out the same work, and write the same bytes.
#pragma once

#include <deque>
#include <functional>

#include "ir/graph.hpp"
#include "runtime/fetch.hpp"
#include "runtime/output.hpp"

namespace zipflow::detail {

struct Part {
  enum class Form {
    bits,     // `out` is a cleared bitmap, and `first` the bit to start at
    numbers,  // truncated or sign-extended to `width`
    word,     // 64 bits of each value of `width` bytes
    offsets,  // of `width` bytes, starting at `first`
    views,    // into data buffer number `first`
    bytes,    // strings of a fixed size
    table,    // a shared table, whose slot is `first`
  };

  const Plan* plan = nullptr;
  Form form = Form::numbers;
  u32 width = 0;
  u8* out = nullptr;
  u64 first = 0;
  u8* bytes = nullptr;  // where strings go
  u64 limit = 0;        // of dictionary indices; 0 for other numbers
};

// Where a task finds one of its inputs: in a task's chunk, or in a decoded table.
struct TaskInput {
  u32 id = 0;
  u32 task = 0;  // for a table: the one that decodes it, or the reader if it is decoded already
  const u8* table = nullptr;
};

struct ChunkTask {
  ChunkPlace place;
  std::vector<Part> parts;  // none if it is only there for others to refer to
  u64 output_bytes = 0;
  std::vector<TaskInput> inputs;  // its own chunk, then those of its row group and the tables that it needs

  // Lowers graphs that are no parts, and calls `launch` after each. They share their scratch memory.
  std::function<void(Graph& graph, const std::function<void()>& launch)> lower_more;

  // Its numbers, for the columns that refer to it; none if the load does not write them.
  DecodedColumn decoded;

  // Tasks of one round need only what those of earlier rounds write: a source has fewer sources than its
  // reader.
  u32 round() const { return is_table() ? 0 : std::ranges::count(inputs, nullptr, &TaskInput::table); }
  bool is_table() const { return place.row_group == ChunkPlace::table; }

  // In picoseconds at the assumed speeds, with its writes.
  double decode_time() const;

  const Chunk& chunk() const { return *place.chunk; }
};

struct Work {
  Field schema;
  OutputArray output;
  std::vector<ChunkTask> tasks;  // one for each fetch
  DecodedTables tables;
  std::vector<std::span<u8>> to_clear;
  u64 allocated_bytes = 0;  // with the tables that were decoded already
  u64 stored_bytes = 0;
  bool widened = false;                       // 32-bit offsets would have overflowed
  const Field* overflowing_column = nullptr;  // and this one has no wider type
  bool joins_columns = false;                 // a row group's last task reads all its chunks
  std::deque<Plan> all_valid;                 // stand in for the validity of chunks that have no nulls

  // A task with no chunk, whose one graph `lower` makes.
  void add_graph(std::function<void(Graph&)> lower);
};

// Tasks [first, end), in the order of their rounds.
std::vector<u32> in_rounds(const Work& work, std::size_t first, std::size_t end);

// What is allocated for `bytes`: never nothing. Kernels read whole words, and Arrow recommends this padding.
inline u64 padded(u64 bytes) { return align_up(std::max<u64>(bytes, 1), memory_alignment); }

struct OutputMemory {
  std::function<Memory(u64)> on_device;
  // For the sizes of a view's data buffers, which consumers read from either side.
  std::function<Memory(u64)> on_host_too;
};

// `decoded` has the shared tables that `fetches` leaves out. An array whose dictionary it leaves out has
// none.
Work lay_out_work(const Footer& footer, const Selection& selection, std::span<const Fetch> fetches,
                  const DecodedTables& decoded, const OutputMemory& memory);
Work lay_out_work(const Footer& footer, const Selection& selection, const OutputMemory& memory);
// With no columns: it decodes the shared tables, and the other tasks have no parts.
Work lay_out_tables(const Footer& footer, std::span<const Fetch> fetches, const OutputMemory& memory);
// For work that is laid out only for its sizes and shapes.
OutputMemory no_memory();
Work sketch_work(const Footer& footer, const Selection& selection);
// Of the Arrow buffers of one chunk of a row group, without dictionaries. It takes no longer in a wider
// table.
u64 raw_bytes(const Footer& footer, u32 column, u32 row_group);

}  // namespace zipflow::detail
