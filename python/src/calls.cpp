#include "calls.hpp"

#include <cxxabi.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <list>
#include <mutex>
#include <thread>

namespace zipflow::python {
namespace {

// For calls that cannot be stopped, such as one whose input stream never answers.
constexpr std::chrono::seconds longest_wait_at_exit{2};

Error shutting_down() { return {ErrorCode::cancelled, "Python is shutting down"}; }

[[noreturn]] void sleep_for_good() {
  while (true) pause();
}

// The calls that are under way. Never destroyed, since they may outlast static objects.
struct Calls {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<std::stop_source> running;
  std::optional<std::thread::id> exiting_thread;
  std::thread::id main_thread;

  static Calls*& get() {
    static auto* calls = new Calls;
    return calls;
  }
};

// Made and destroyed without the GIL. Once Python exits, other threads never return to it: an exception would
// run their clean-up just as Python ends them, which other extensions do not survive.
class RunningCall {
 public:
  explicit RunningCall(const std::stop_source& stop) {
    const std::lock_guard lock(calls_.mutex);
    is_admitted_ = !is_too_late();
    entry_ = calls_.running.insert(calls_.running.end(), stop);
    ++depth;
  }
  RunningCall(const RunningCall&) = delete;
  RunningCall& operator=(const RunningCall&) = delete;
  ~RunningCall() {
    std::unique_lock lock(calls_.mutex);
    calls_.running.erase(entry_);
    calls_.changed.notify_all();
    if (--depth > 0 || !is_too_late()) return;
    lock.unlock();
    sleep_for_good();
  }

  bool is_admitted() const { return is_admitted_; }

 private:
  bool is_too_late() const {
    return calls_.exiting_thread && *calls_.exiting_thread != std::this_thread::get_id();
  }

  // A call's callback may make another.
  static inline thread_local int depth = 0;

  Calls& calls_ = *Calls::get();
  std::list<std::stop_source>::iterator entry_;
  bool is_admitted_ = false;
};

// Stops the calls of daemon threads, so that they remove their partial files and leave the driver before it
// shuts down.
void end_calls() {
  Calls& calls = *Calls::get();
  const nb::gil_scoped_release released;
  std::unique_lock lock(calls.mutex);
  calls.exiting_thread = std::this_thread::get_id();
  for (std::stop_source& stop : calls.running) stop.request_stop();
  calls.changed.wait_for(lock, longest_wait_at_exit, [&] { return calls.running.empty(); });
}

nb::object main_thread() { return nb::module_::import_("threading").attr("main_thread")(); }

// While it lives, SIGINT requests a stop before Python's own handler notes the signal. That costs two system
// calls and no thread. The library registers no callback on its tokens, so a request only sets a flag.
class InterruptHook {
 public:
  explicit InterruptHook(std::stop_source stop) : stop_(std::move(stop)) {
    waiting = this;
    struct sigaction action {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGINT, &action, &previous);
    is_installed = true;
  }
  InterruptHook(const InterruptHook&) = delete;
  InterruptHook& operator=(const InterruptHook&) = delete;
  ~InterruptHook() {
    // The handler may be running on another thread.
    if (waiting.exchange(nullptr) == nullptr) {
      while (!fired_) std::this_thread::yield();
    }
    remove();
  }

  bool has_fired() const { return fired_; }

  // A program's own handler may not mean to abandon the work, so it runs when the call is over.
  static bool is_wanted() {
    if (std::this_thread::get_id() != Calls::get()->main_thread || is_installed) return false;
    static const nb::handle signals = nb::module_::import_("_signal").release();
    return signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler"));
  }

  // Leaves a handler that a callback has set meanwhile.
  static void remove() {
    if (!is_installed.exchange(false)) return;
    struct sigaction found {};
    sigaction(SIGINT, &previous, &found);
    if (found.sa_handler != on_signal) sigaction(SIGINT, &found, nullptr);
  }

 private:
  static void on_signal(int number) {
    PyErr_SetInterruptEx(number);
    if (InterruptHook* hook = waiting.exchange(nullptr)) {
      hook->stop_.request_stop();
      hook->fired_ = true;
    }
  }

  static inline std::atomic<InterruptHook*> waiting;
  static inline std::atomic<bool> is_installed;
  static inline struct sigaction previous;

  std::stop_source stop_;
  std::atomic<bool> fired_ = false;
};

// A child has only the thread that forked, and Python makes that its main one.
void forget_other_threads() {
  Calls::get() = new Calls{.main_thread = std::this_thread::get_id()};
  InterruptHook::remove();
}

}  // namespace

void sleep_if_ended(const std::function<void()>& work) {
  try {
    work();
  } catch (const abi::__forced_unwind&) {
    sleep_for_good();
  }
}

void run_without_gil(const std::function<void()>& work, const std::stop_source& stop) {
  std::optional<InterruptHook> hook;
  if (stop.stop_possible() && InterruptHook::is_wanted()) hook.emplace(stop);
  if (hook && PyErr_CheckSignals() != 0) throw nb::python_error();

  std::exception_ptr failure;
  PyThreadState* thread = PyEval_SaveThread();
  try {
    const RunningCall call(stop);
    if (!call.is_admitted()) throw shutting_down();
    sleep_if_ended(work);
  } catch (...) {
    failure = std::current_exception();
  }
  sleep_if_ended([&] { PyEval_RestoreThread(thread); });
  if (!failure) return;

  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (hook && hook->has_fired()) {
    // Python code behind an input stream took the signal, and a C stream passes on only a message.
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw nb::python_error();
  }
  std::rethrow_exception(failure);
}

void with_gil(const std::function<void()>& work) {
  std::optional<nb::gil_scoped_acquire> gil;
  sleep_if_ended([&] {
    if (!nb::is_alive() || !gil.emplace()) throw shutting_down();
    work();
  });
}

std::shared_ptr<void> release_with_gil(void* resource, void (*release)(void*)) {
  return {resource, [release](void* held) {
            try {
              with_gil([&] { release(held); });
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the process's end frees it
            }
          }};
}

std::shared_ptr<void> keep(nb::handle object) {
  return release_with_gil(object.inc_ref().ptr(),
                          [](void* held) { Py_DECREF(static_cast<PyObject*>(held)); });
}

void bind_calls(nb::module_&) {
  Calls::get()->main_thread = std::thread::id(nb::cast<pthread_t>(main_thread().attr("ident")));
  pthread_atfork(nullptr, nullptr, forget_other_threads);

  // `atexit` drops its arguments once all of its functions have run, and those may still need other threads.
  // It drops them too when it is cleared, as in a child of `multiprocessing`.
  const nb::capsule last_of_all(Calls::get(), [](void*) noexcept {
    try {
      if (!nb::cast<bool>(main_thread().attr("is_alive")())) end_calls();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the exit goes on without waiting
    }
  });
  nb::module_::import_("atexit").attr("register")(nb::module_::import_("builtins").attr("id"), last_of_all);
}

}  // namespace zipflow::python
