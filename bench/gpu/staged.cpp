// Each thread has a stream and two slots, so none ever waits for another.
#include "gpu/staged.hpp"

#include <fmt/core.h>

#include <cstring>
#include <limits>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "timing.hpp"

namespace zipflow::bench {
namespace {

constexpr std::array staged_piece_sizes{128 * kib, 512 * kib, mib, 2 * mib, 4 * mib, 8 * mib};
constexpr std::size_t raced_bytes_a_thread = 32 * mib;
constexpr std::size_t least_raced_bytes = 128 * mib;

void copy_plainly(std::byte* to, const std::byte* from, std::size_t size) { std::memcpy(to, from, size); }

#ifdef __x86_64__
// Stores that pass the caches by need not read their lines first.
template <std::size_t PrefetchedBytes>
[[gnu::target("avx2")]] void copy_streaming(std::byte* to, const std::byte* from, std::size_t size) {
  constexpr std::size_t line = 64;
  std::size_t done = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (; done + line <= size; done += line) {
    if (PrefetchedBytes != 0)
      _mm_prefetch(reinterpret_cast<const char*>(from + done) + PrefetchedBytes, _MM_HINT_T1);
    const auto* in = reinterpret_cast<const __m256i*>(from + done);
    auto* out = reinterpret_cast<__m256i*>(to + done);
    _mm256_stream_si256(out, _mm256_loadu_si256(in));
    _mm256_stream_si256(out + 1, _mm256_loadu_si256(in + 1));
  }
  std::memcpy(to + done, from + done, size - done);
  _mm_sfence();
}
#endif

std::vector<Copy> first_bytes_of(std::span<const Copy> copies, std::size_t bytes) {
  std::vector<Copy> first;
  for (const Copy& copy : copies) {
    if (bytes > 0) bytes -= first.emplace_back(Copy{copy.to, copy.from, std::min(copy.size, bytes)}).size;
  }
  return first;
}

}  // namespace

std::vector<StagedCopier::Method> StagedCopier::methods() {
  std::vector<Method> all{{"memcpy", copy_plainly}};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    all.push_back({"non-temporal stores", copy_streaming<0>});
    all.push_back({"non-temporal stores and prefetching", copy_streaming<4 * kib>});
  }
#endif
  return all;
}

StagedCopier::StagedCopier(unsigned threads, bool to_host)
    : to_host_(to_host), memory_(threads * slots * staged_piece_sizes.back()) {
  for (const Bytes ring : split(memory_.bytes(), slots * staged_piece_sizes.back()))
    lanes_.emplace_back().ring = ring;
  for (std::size_t index = 1; index < lanes_.size(); ++index) {
    lanes_[index].thread = std::jthread([this, &lane = lanes_[index]](const std::stop_token& stop) {
      while (lane.sleep(stop)) work(lane);
    });
  }
}

void StagedCopier::Lane::wake() {
  const std::lock_guard lock(mutex);
  has_work = true;
  woken.notify_one();
}

bool StagedCopier::Lane::sleep(const std::stop_token& stop) {
  std::unique_lock lock(mutex);
  return woken.wait(lock, stop, [&] { return std::exchange(has_work, false); });
}

void StagedCopier::tune(std::span<const Copy> copies) {
  const auto raced =
      first_bytes_of(copies, std::max(least_raced_bytes, lanes_.size() * raced_bytes_a_thread));
  std::pair fastest(piece_bytes_, method_);
  double least_ms = std::numeric_limits<double>::infinity();
  for (const std::size_t size : staged_piece_sizes) {
    for (const Method& method : methods()) {
      std::tie(piece_bytes_, method_) = std::pair(size, method);
      const double ms = std::min(wall_ms([&] { run(raced); }), wall_ms([&] { run(raced); }));
      if (ms < least_ms) fastest = {size, method};
      least_ms = std::min(least_ms, ms);
    }
  }
  std::tie(piece_bytes_, method_) = fastest;
}

std::string StagedCopier::describe() const {
  return fmt::format("{} threads, pieces of {} KiB, {}", lanes_.size(), piece_bytes_ / kib, method_.name);
}

void StagedCopier::run(std::span<const Copy> copies) {
  pieces_.clear();
  for (const auto& [to, from, size] : copies) {
    for (std::size_t at = 0; at < size; at += piece_bytes_)
      pieces_.push_back({to + at, from + at, std::min(piece_bytes_, size - at)});
  }
  taken_ = 0;
  const std::size_t threads = working_ = std::clamp<std::size_t>(pieces_.size(), 1, lanes_.size());
  for (std::size_t index = 1; index < threads; ++index) lanes_[index].wake();
  work(lanes_.front());
  while (working_ > 0) std::this_thread::yield();
  for (Lane& lane : lanes_) {
    if (lane.failure) std::rethrow_exception(std::exchange(lane.failure, nullptr));
  }
}

const Copy* StagedCopier::next_piece() {
  const std::size_t index = taken_++;
  return index < pieces_.size() ? &pieces_[index] : nullptr;
}

void StagedCopier::work(Lane& lane) noexcept {
  try {
    to_host_ ? fetch(lane) : send(lane);
  } catch (...) {
    lane.failure = std::current_exception();
  }
  --working_;
}

void StagedCopier::send(Lane& lane) {
  for (std::size_t turn = 0; const Copy* piece = next_piece(); ++turn) {
    std::byte* slot = &lane.ring[turn % slots * piece_bytes_];
    cudaEvent_t crossed = lane.crossed[turn % slots].get();
    if (turn >= slots) must(cudaEventSynchronize(crossed));
    method_.copy(slot, piece->from, piece->size);
    must(cudaMemcpyAsync(piece->to, slot, piece->size, cudaMemcpyHostToDevice, lane.stream.get()));
    must(cudaEventRecord(crossed, lane.stream.get()));
  }
  must(cudaStreamSynchronize(lane.stream.get()));
}

void StagedCopier::fetch(Lane& lane) {
  const auto slot = [&](std::size_t turn) { return &lane.ring[turn % slots * piece_bytes_]; };
  const auto request = [&](std::size_t turn) {
    const Copy* piece = next_piece();
    if (piece == nullptr) return piece;
    must(cudaMemcpyAsync(slot(turn), piece->from, piece->size, cudaMemcpyDeviceToHost, lane.stream.get()));
    must(cudaEventRecord(lane.crossed[turn % slots].get(), lane.stream.get()));
    return piece;
  };
  const Copy* next = request(0);
  for (std::size_t turn = 0; next != nullptr; ++turn) {
    const Copy& piece = *std::exchange(next, request(turn + 1));
    must(cudaEventSynchronize(lane.crossed[turn % slots].get()));
    method_.copy(piece.to, slot(turn), piece.size);
  }
}

}  // namespace zipflow::bench
