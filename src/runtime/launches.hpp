// Turns chunk tasks into kernel launches. Chunks that need the same kernel share one launch, with a row of
// arguments each.
#pragma once

#include "compiler/compiler.hpp"
#include "runtime/tracks.hpp"

namespace zipflow::detail {

// The part's plan, and the stages that write it in its form.
void lower_part(const Part& part, Graph& graph);

// Tasks [first, end), decoded together once all their bytes are on the GPU.
struct TaskRange {
  std::size_t first = 0;
  std::size_t end = 0;
};

class Launches {
 public:
  // On one track, batches run one after another, so they share their scratch memory.
  Launches(const Work& work, std::span<const u8> task_tracks, std::span<const TaskRange> batches,
           const Tuning& tuning);

  std::span<const std::string_view> sources() const { return sources_; }
  u64 scratch_bytes() const;
  u64 table_bytes() const { return table_words_ * sizeof(u64); }

  // Once. Gets the kernels, and queues the upload of the arguments on `stream`.
  // `input` gives the device address of a task's chunk.
  void prepare(Card& card, const std::function<const u8*(u32)>& input, u8* table, u8* scratch,
               unsigned threads, Stream stream);
  void launch(std::size_t batch, const Tracks& tracks) const;
  // Once all launches have finished: throws if a kernel found damaged data. It needs nothing of the work.
  void check(const std::function<ChunkPlace(u32)>& place_of_task) const;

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

  struct Launch {
    u32 track;
    u32 kernel;
    Grid grid;
    u64 table_offset;
  };

  void add_task(u32 task, Graph& graph, u64& scratch, const Tuning& tuning);
  void add_rows(Graph& graph, u32 task, u64 scratch_offset, const Tuning& tuning);
  // The first level at which the argument can be read.
  u32 level_for(const Argument& argument, u32 task) const;
  const std::vector<u32>& kernels_of(const std::shared_ptr<const GeneratedProgram>& program);
  void group_rows(std::size_t first_row);

  const Work& work_;
  std::span<const u8> task_tracks_;  // while it is built
  std::vector<u32> end_levels_;      // by task: one more than its last kernel's, while its batch is lowered
  std::map<std::shared_ptr<const GeneratedProgram>, std::vector<u32>> programs_;
  std::vector<std::string_view> sources_;
  std::vector<u32> block_threads_;
  std::vector<Argument> arguments_;
  std::vector<Row> rows_;
  std::vector<std::vector<Launch>> batches_;
  u64 table_words_ = 0;
  std::array<u64, most_tracks> track_scratch_{};

  Card* card_ = nullptr;
  std::vector<Function> functions_;
  Memory pinned_;  // the status word, then the table
  const u64* table_ = nullptr;
};

}  // namespace zipflow::detail
