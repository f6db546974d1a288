#include "streams/pipeline.hpp"

#include <numeric>
#include <system_error>

namespace zipflow::detail::streams {
namespace {

std::exception_ptr error_of_stage(const Pipeline::Stage& stage, std::size_t slot) {
  try {
    stage(slot);
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace

Pipeline::Pipeline(unsigned workers, std::size_t slots, Stage code, Stage write)
    : most_workers_(workers),
      code_(std::move(code)),
      write_(std::move(write)),
      progress_(slots),
      free_(slots) {
  std::iota(free_.begin(), free_.end(), 0);
}

Pipeline::~Pipeline() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  job_submitted_.notify_all();
  job_coded_.notify_all();
  for (std::thread& worker : workers_) worker.join();
  if (writer_.joinable()) writer_.join();
}

std::size_t Pipeline::acquire() {
  std::unique_lock lock(mutex_);
  slot_freed_.wait(lock, [&] { return error_ || !free_.empty(); });
  if (error_) std::rethrow_exception(error_);
  const std::size_t slot = free_.back();
  free_.pop_back();
  return slot;
}

void Pipeline::submit(std::size_t slot, bool needs_coding) {
  if (!start_threads(needs_coding)) return run_here(slot, needs_coding);
  {
    const std::lock_guard lock(mutex_);
    progress_[slot] = {.is_coded = !needs_coding};
    unwritten_.push_back(slot);
    if (needs_coding) uncoded_.push_back(slot);
  }
  (needs_coding ? job_submitted_ : job_coded_).notify_one();
}

void Pipeline::finish(std::size_t slot, bool needs_coding) {
  if (!writer_.joinable()) return run_here(slot, needs_coding);
  submit(slot, needs_coding);
  wait_until_written();
}

// Whether there are threads for such a job.
bool Pipeline::start_threads(bool needs_coding) {
  if (most_workers_ == 0) return false;
  try {
    if (!writer_.joinable()) writer_ = std::thread([this] { write_jobs(); });
    if (needs_coding && workers_.size() < most_workers_) workers_.emplace_back([this] { code_jobs(); });
  } catch (const std::system_error&) {
    most_workers_ = workers_.size();  // the system allows no more; these will do
  }
  return most_workers_ != 0;
}

void Pipeline::run_here(std::size_t slot, bool needs_coding) {
  wait_until_written();
  std::exception_ptr error = needs_coding ? error_of_stage(code_, slot) : nullptr;
  if (!error) error = error_of_stage(write_, slot);
  const std::lock_guard lock(mutex_);
  error_ = error;
  if (error_) std::rethrow_exception(error_);
  free_.push_back(slot);
}

void Pipeline::wait_until_written() {
  std::unique_lock lock(mutex_);
  slot_freed_.wait(lock, [&] { return error_ || unwritten_.empty(); });
  if (error_) std::rethrow_exception(error_);
}

void Pipeline::code_jobs() {
  std::unique_lock lock(mutex_);
  while (true) {
    job_submitted_.wait(lock, [&] { return is_stopping_ || !uncoded_.empty(); });
    if (is_stopping_ || error_) return;
    const std::size_t slot = uncoded_.front();
    uncoded_.pop_front();
    lock.unlock();
    std::exception_ptr error = error_of_stage(code_, slot);
    lock.lock();
    progress_[slot] = {true, std::move(error)};
    if (slot == unwritten_.front()) job_coded_.notify_one();
  }
}

void Pipeline::write_jobs() {
  std::unique_lock lock(mutex_);
  while (!error_) {
    job_coded_.wait(lock, [&] {
      return is_stopping_ || (!unwritten_.empty() && progress_[unwritten_.front()].is_coded);
    });
    if (is_stopping_) return;
    const std::size_t slot = unwritten_.front();
    std::exception_ptr error = progress_[slot].error;
    lock.unlock();
    if (!error) error = error_of_stage(write_, slot);
    lock.lock();
    error_ = std::move(error);
    unwritten_.pop_front();
    free_.push_back(slot);
    slot_freed_.notify_one();
  }
}

}  // namespace zipflow::detail::streams
