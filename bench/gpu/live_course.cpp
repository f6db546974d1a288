// Every way writes to the same memory, which is allocated and touched ahead.
#include "gpu/live_course.hpp"

#include <cstring>

#include "gpu/workload.hpp"
#include "live/settings.hpp"

namespace zipflow::bench {

class LiveCourse::Landing final : public Allocator {
 public:
  explicit Landing(Bytes memory) : memory_(memory) {}

  Bytes all() const { return memory_; }
  void rewind() { used_ = 0; }
  void* allocate(std::size_t bytes, Stream) override {
    const std::size_t start = used_.fetch_add(round_up(bytes, Arena::alignment));
    if (start + bytes > memory_.size()) throw std::runtime_error("the output is larger than the input");
    return memory_.data() + start;
  }
  void deallocate(void*, std::size_t, Stream) noexcept override {}

 private:
  Bytes memory_;
  std::atomic<std::size_t> used_ = 0;
};

LiveCourse::LiveCourse(const Gpu& gpu, const LiveCase& which, const LiveInput& input)
    : gpu_(gpu), case_(which), input_(input), scope_(gpu.arena()) {
  const std::size_t padding = 2 * Arena::alignment * input.batches.size() * input.whole.buffers.size();
  const std::size_t size = total_bytes(input.whole.buffers) + padding;
  if (which.to_host) {
    on_device_ = to_device(input.exported.front().schema, input.exported.front().array,
                           {.device = Device::cuda(), .stream = gpu.stream(), .allocator = gpu.allocator()});
    host_output_ = HostBuffer(size);
  }
  landing_ = std::make_shared<Landing>(which.to_host ? host_output_.bytes() : gpu.arena().take(size));
  poison();  // many threads fault pages in sooner than pinning does
  if (!which.pinned) return;
  for (const Bytes block : which.to_host ? std::vector{landing_->all()} : input.memory)
    pins_.push_back(pin(block));
}

void LiveCourse::poison() const {
  if (!case_.to_host) return gpu_.poison({landing_->all()});
  const std::vector<Bytes> parts = split(landing_->all(), 16 * mib);
  parallel_for(parts.size(),
               [&](std::size_t part) { std::memset(parts[part].data(), poison_byte, parts[part].size()); });
}

LiveCourse::Run LiveCourse::run(Way way, bool batch_by_batch, const std::shared_ptr<Trace>& trace) {
  landing_->rewind();
  poison();
  std::optional<detail::live::ForcedSettings> forced;
  if (way == Way::forced) forced.emplace(detail::live::Settings{.adapts = false});
  const FewerCores cores(case_.cores);
  const BusyCores load(case_.busy ? core_count() : 0);

  Run run;
  const std::size_t step = batch_by_batch ? 1 : input_.batches.size();
  for (std::size_t first = 0; first < input_.batches.size(); first += step) {
    run.step_ms.push_back(way == Way::raw || way == Way::staged ? copy(way, first, first + step, run)
                                                                : transfer(first, first + step, trace, run));
  }
  return run;
}

double LiveCourse::transfer(std::size_t first, std::size_t end, const std::shared_ptr<Trace>& trace,
                            Run& run) {
  TransferOptions options{
      .device = Device::cuda(), .stream = gpu_.stream(), .allocator = landing_, .trace = trace};
  const LiveBatch& expected = end - first == 1 ? input_.batches[first] : input_.whole;
  run.expected.insert(run.expected.end(), expected.buffers.begin(), expected.buffers.end());
  if (case_.calls == LiveCase::one_buffer) {
    const RawBuffer& buffer = expected.buffers.front();
    const Bytes output = run.outputs.emplace_back(landing_->all().first(buffer.bytes().size()));
    options.width = buffer.width;
    return wall_ms([&] { run.sent_bytes = to_device(buffer.bytes(), output, options); });
  }

  const ExportedBatch& batch = input_.exported[first];
  double ms = 0;
  if (case_.to_host) {
    ArrowDeviceArray source;
    on_device_->export_array(&source);
    const std::unique_ptr<ArrowArray, void (*)(ArrowArray*)> release(&source.array, source.array.release);
    ms = wall_ms([&] { run.results.push_back(to_host(batch.schema, source, options)); });
  } else if (end - first == 1) {
    ms = wall_ms([&] { run.results.push_back(to_device(batch.schema, batch.array, options)); });
  } else {
    ArrowArrayStream stream = input_.stream();
    ms = wall_ms([&] { run.results.push_back(to_device(&stream, options)); });
  }
  const Batch& result = run.results.back();
  if (result.rows() != expected.rows) throw std::runtime_error("the transfer gave the wrong number of rows");
  run.sent_bytes += result.stored_bytes();
  std::ranges::copy(device_buffers(result, sizes_of(expected.buffers)), std::back_inserter(run.outputs));
  return ms;
}

// The peers leave each batch as it is, and are spared joining them.
double LiveCourse::copy(Way way, std::size_t first, std::size_t end, Run& run) {
  std::vector<Copy> copies;
  for (const LiveBatch& batch : std::span(input_.batches).subspan(first, end - first)) {
    std::vector<Bytes> sources(batch.buffers.size());
    std::ranges::transform(batch.buffers, sources.begin(), &RawBuffer::bytes);
    if (on_device_) sources = device_buffers(*on_device_, sizes_of(batch.buffers));
    for (const Bytes source : sources) {
      auto* output = static_cast<std::byte*>(landing_->allocate(source.size(), nullptr));
      copies.push_back({output, source.data(), source.size()});
      run.outputs.emplace_back(output, source.size());
      run.sent_bytes += source.size();
    }
    run.expected.insert(run.expected.end(), batch.buffers.begin(), batch.buffers.end());
  }
  if (way == Way::raw) {
    return wall_ms([&] {
      for (const auto& [to, from, size] : copies) gpu_.copy(to, from, size);
      gpu_.wait();
    });
  }
  if (!staged_) staged_.emplace(core_count(), case_.to_host).tune(copies);  // in the run that warms up
  return wall_ms([&] { staged_->run(copies); });
}

bool LiveCourse::is_right(const Run& run) const {
  if (case_.to_host) {
    std::atomic<bool> is_same = true;
    parallel_for(run.expected.size(), [&](std::size_t index) {
      const Bytes expected = run.expected[index].bytes();
      if (std::memcmp(run.outputs.at(index).data(), expected.data(), expected.size()) != 0) is_same = false;
    });
    return is_same;
  }
  return gpu_.matches(run.outputs, run.expected);
}

}  // namespace zipflow::bench
