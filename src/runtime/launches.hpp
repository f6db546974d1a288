// Turns chunk tasks into kernel launches. Chunks that need the same kernel share one launch, with a row of
// arguments each.
#pragma once

#include "device/timeline.hpp"
#include "runtime/tracks.hpp"
#include "runtime/tuning.hpp"

namespace zipflow::detail {

// The part's plan, and the stages that write it in its form.
void lower_part(const Part& part, Graph& graph);
// Tells the graph where the load writes the columns that the task may refer to.
void note_decoded_columns(const Work& work, const ChunkTask& task, Graph& graph);

// Tasks [first, end), decoded together once all their bytes are on the GPU.
struct TaskRange {
  std::size_t first = 0;
  std::size_t end = 0;
};

// A kernel, and what is asked of it.
struct KernelUse {
  std::shared_ptr<const ScheduledKernel> generic;
  std::shared_ptr<const ScheduledKernel> scheduled;
  Depth depth = Depth::none;
  u32 task = 0;  // the first that needs it
  u64 chunks = 0;
  u64 tiles = 0;
};

struct ReadyKernel {
  Function function = nullptr;
  Schedule schedule;
};

struct Launch {
  u32 track;
  u32 kernel;
  u64 table_offset;
  u32 chunks = 0;
  u32 tiles = 0;  // of the longest
};

// Before any launch.
void queue_clears(std::span<const std::span<u8>> blocks, Gpu& gpu, Stream stream);

class Launches {
 public:
  // On one track, batches run one after another, so they share their scratch memory.
  Launches(const Work& work, std::span<const u8> task_tracks, std::span<const TaskRange> batches, Card& card,
           const Tuning& tuning);

  std::span<const KernelUse> kernels() const { return kernels_; }
  std::vector<KernelKey> keys() const;
  std::span<const Launch> batch(std::size_t index) const { return batches_[index]; }
  u64 scratch_bytes() const;
  u64 table_bytes() const { return table_words_ * sizeof(u64); }
  u64 workspace_bytes() const { return padded(table_bytes()) + padded(scratch_bytes()); }

  // Once. Gets the kernels, and queues the upload of the arguments on `stream`.
  // `input` gives the device address of a task's chunk.
  void prepare(const std::function<const u8*(u32)>& input, u8* table, u8* scratch, unsigned threads,
               Stream stream);
  const std::vector<ReadyKernel>& ready() const { return ready_; }
  void launch(std::size_t batch, const Tracks& tracks, Activity activity = Activity::gpu_decode) const;
  // Under any schedule of its kernel.
  void launch(const Launch& launch, const ReadyKernel& kernel, Stream stream) const;
  // Once all launches have finished: throws if a kernel found damaged data. It needs nothing of the work.
  void check(const std::function<ChunkPlace(u32)>& place_of_task) const;
  bool found_damage() const { return load_at<u32>(pinned_.get()) != 0; }
  void forget_damage() const { store_at(pinned_.get(), u32{0}); }

 private:
  struct Row {
    u32 level;
    u32 track;
    u32 kernel;
    u32 tiles;
    u32 task;
    u32 first_argument;
    u32 argument_count;
  };

  void add_task(u32 task, Graph& graph, u64& scratch, const Tuning& tuning);
  void add_rows(Graph& graph, u32 task, u64 scratch_offset, const Tuning& tuning);
  // The first level at which the argument can be read.
  u32 level_for(const Argument& argument, u32 task) const;
  const std::vector<u32>& kernels_of(const std::shared_ptr<const GeneratedProgram>& program, u32 task,
                                     const Tuning& tuning);
  void group_rows(std::size_t first_row);

  const Work& work_;
  Card& card_;
  std::span<const u8> task_tracks_;  // while it is built
  std::vector<u32> end_levels_;      // by task: one more than its last kernel's, while its batch is lowered
  std::map<std::shared_ptr<const GeneratedProgram>, std::vector<u32>> programs_;
  std::vector<KernelUse> kernels_;
  std::vector<Argument> arguments_;
  std::vector<Row> rows_;
  std::vector<std::vector<Launch>> batches_;
  u64 table_words_ = 0;
  std::array<u64, most_tracks> track_scratch_{};

  std::vector<ReadyKernel> ready_;
  Memory pinned_;  // the status word, then the table
  const u64* table_ = nullptr;
};

}  // namespace zipflow::detail
