// The peer of a live transfer: threads copy through pinned memory, while the link moves what they copied
// before.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <thread>

#include "gpu/gpu.hpp"

namespace zipflow::bench {

struct Copy {
  std::byte* to;
  const std::byte* from;
  std::size_t size;
};

class StagedCopier {
 public:
  // The caller is one of the threads. The others start now, and sleep between calls.
  StagedCopier(unsigned threads, bool to_host);

  // Races every size of piece and way of copying on the start of `copies`, and keeps the fastest.
  void tune(std::span<const Copy> copies);
  std::string describe() const;
  void run(std::span<const Copy> copies);

 private:
  struct Method {
    const char* name;
    void (*copy)(std::byte* to, const std::byte* from, std::size_t size);
  };

  static constexpr std::size_t slots = 2;

  struct Lane {
    Bytes ring;
    OwnedStream stream = make_stream();
    std::array<OwnedEvent, slots> crossed{make_event(cudaEventDisableTiming),
                                          make_event(cudaEventDisableTiming)};
    std::mutex mutex;
    std::condition_variable_any woken;
    bool has_work = false;
    std::exception_ptr failure;
    std::jthread thread;

    void wake();
    // False once it should end.
    bool sleep(const std::stop_token& stop);
  };

  static std::vector<Method> methods();
  const Copy* next_piece();
  void work(Lane& lane) noexcept;
  void send(Lane& lane);
  void fetch(Lane& lane);

  const bool to_host_;
  HostBuffer memory_;
  Pin pin_ = pin(memory_.bytes());
  std::size_t piece_bytes_ = mib;
  Method method_ = methods().front();
  std::vector<Copy> pieces_;
  std::atomic<std::size_t> taken_ = 0;
  std::atomic<std::size_t> working_ = 0;
  std::deque<Lane> lanes_;
};

}  // namespace zipflow::bench
