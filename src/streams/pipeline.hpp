// Jobs pass through three stages. The thread that owns the pipeline fills them, workers code them in any
// order, and one thread writes them in the order that they were submitted.
//
// A job is the number of one of a few slots, which bounds the memory. The first job to fail, in that order,
// ends the pipeline, so the error and what was written before it do not depend on the threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace zipflow::detail::streams {

class Pipeline {
 public:
  using Stage = std::function<void(std::size_t slot)>;

  // With no workers, the owner runs every stage. Threads start as jobs need them.
  Pipeline(unsigned workers, std::size_t slots, Stage code, Stage write);
  // Waits for the stages that are running and drops the rest: declare it after what they use.
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  // Waits for a free slot. This and the calls below throw the error of a job that failed.
  std::size_t acquire();
  void submit(std::size_t slot, bool needs_coding = true);
  // Submits the last job, and waits until all are written. If it is the only one, no thread starts.
  void finish(std::size_t slot, bool needs_coding = true);

 private:
  struct Progress {
    bool is_coded = false;
    std::exception_ptr error;
  };

  bool start_threads(bool needs_coding);
  void run_here(std::size_t slot, bool needs_coding);
  void wait_until_written();
  void code_jobs();
  void write_jobs();

  unsigned most_workers_;
  const Stage code_;
  const Stage write_;
  std::mutex mutex_;
  std::condition_variable slot_freed_;
  std::condition_variable job_submitted_;
  std::condition_variable job_coded_;
  std::vector<Progress> progress_;
  std::vector<std::size_t> free_;  // the last to be freed goes first, so that few slots' memory is touched
  std::deque<std::size_t> uncoded_;
  std::deque<std::size_t> unwritten_;
  std::exception_ptr error_;
  bool is_stopping_ = false;
  std::vector<std::thread> workers_;
  std::thread writer_;
};

}  // namespace zipflow::detail::streams
