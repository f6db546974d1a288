#include "support/spill_rig.hpp"

#include "spill/fork.hpp"

namespace zipflow::testing {

using namespace detail;

namespace {

constexpr u64 stretch_bytes = 2048;
constexpr u8 spoiled = 0x5c;

// Calls `visit` for each stretch.
template <class Byte, class Visit>
void for_each_stretch(std::span<Byte> bytes, const Visit& visit) {
  for (u64 at = 0; at < bytes.size(); at += stretch_bytes)
    visit(bytes.subspan(at, std::min(stretch_bytes, bytes.size() - at)));
}

bool is_all_zeros(std::span<const u8> stretch) {
  static constexpr std::array<u8, stretch_bytes> zeros{};
  return std::memcmp(stretch.data(), zeros.data(), stretch.size()) == 0;
}

// A frame is the raw size, and then a flag for each stretch, followed by the stretch unless it is zeros.
u64 sparse_size(std::span<const u8> raw) {
  u64 size = sizeof(u64);
  for_each_stretch(
      raw, [&](std::span<const u8> stretch) { size += 1 + (is_all_zeros(stretch) ? 0 : stretch.size()); });
  return align_up(size, frame_alignment);
}

void write_sparse(std::span<const u8> raw, u8* out) {
  store_at(out, u64{raw.size()});
  out += sizeof(u64);
  for_each_stretch(raw, [&](std::span<const u8> stretch) {
    const bool is_kept = !is_all_zeros(stretch);
    *out++ = is_kept ? 1 : 0;
    if (is_kept) out = std::copy(stretch.begin(), stretch.end(), out);
  });
}

bool read_sparse(std::span<const u8> frame, std::span<u8> raw) {
  bool is_intact = load_at<u64>(frame.data()) == raw.size();
  u64 at = sizeof(u64);
  for_each_stretch(raw, [&](std::span<u8> stretch) {
    std::memset(stretch.data(), 0, stretch.size());
    is_intact =
        is_intact && at < frame.size() && frame[at] <= 1 && frame[at] * stretch.size() < frame.size() - at;
    if (!is_intact || frame[at++] == 0) return;
    std::memcpy(stretch.data(), &frame[at], stretch.size());
    at += stretch.size();
  });
  return is_intact;
}

void check_frame_place(std::span<const u8> frame, std::span<const u8> raw) {
  EXPECT_FALSE(overlap(frame, raw));
  EXPECT_EQ(reinterpret_cast<u64>(frame.data()) % frame_alignment, 0);
}

}  // namespace

RawBytes sparse_bytes(u64 size, double share, u64 seed) {
  static const RawBytes noise = narrow_words(stretch_bytes, 64, 1);
  RawBytes bytes(size);
  std::mt19937_64 random(seed);
  for_each_stretch(std::span(bytes), [&](std::span<u8> stretch) {
    const u64 stamp = random();
    if (stamp % 1000 >= share * 1000) return;
    std::memcpy(stretch.data(), noise.data(), stretch.size());
    if (stretch.size() > sizeof stamp) store_at(stretch.data(), stamp);
  });
  return bytes;
}

RawBytes narrow_words(u64 size, unsigned bits, u64 seed) {
  RawBytes bytes(size + sizeof(u64));
  for (u64 at = 0; at < size; at += sizeof(u64)) {
    seed += golden_ratio;
    const u64 mixed = seed * (seed >> 29 | 1);
    store_at(bytes.data() + at, (mixed ^ mixed >> 32) * golden_ratio >> (64 - bits));
  }
  bytes.resize(size);
  return bytes;
}

void SparseCodec::run(Stream stream, std::function<void()> work) {
  last_stream = stream;
  if (gpu_ == nullptr) return work();
  gpu_->launch(stream, std::move(work));
}

void SparseCodec::sample(const Sampled& input, u32, Stream stream) {
  ++samples;
  EXPECT_LE(input.raw.size(), frames::max_frame_bytes);
  run(stream, [input, factor = forecast_factor] {
    std::memset(input.scratch, spoiled, Sampled::scratch_bytes(input.raw.size()));
    for (u32 segment = 0; segment < frames::segment_count(input.raw.size()); ++segment) {
      const auto raw = input.raw.subspan(u64{segment} * frames::segment_bytes,
                                         frames::bytes_in_segment(input.raw.size(), segment));
      input.forecasts[segment].stored_bytes = static_cast<u32>(sparse_size(raw) * factor);
    }
  });
  if (gpu_ != nullptr) gpu_->finish_stream(stream);
}

void SparseCodec::encode(const Sampled& input, FramePart part, std::span<u8> frame, u64* stored,
                         Stream stream) {
  ++encodes;
  EXPECT_EQ(part.offset % frames::segment_bytes, 0);
  EXPECT_TRUE(part.bytes % frames::segment_bytes == 0 || part.offset + part.bytes == input.raw.size());
  const std::span<const u8> raw = input.raw.subspan(part.offset, part.bytes);
  check_frame_place(frame, raw);
  // In two launches, so that a failure can leave half of it queued.
  const auto is_cancelled = [part] { return part.after != nullptr && *part.after == 0; };
  run(stream, [=] {
    if (!is_cancelled()) std::memset(frame.data(), spoiled, frame.size());
  });
  run(stream, [=] {
    const u64 size = sparse_size(raw);
    *stored = !is_cancelled() && size <= frame.size() ? size : 0;
    if (*stored != 0) write_sparse(raw, frame.data());
  });
}

void SparseCodec::copy_frame(u8* to, std::span<const u8> frame, const u64* stored, Stream stream) {
  run(stream, [=] { std::memcpy(to, frame.data(), *stored); });
}

void SparseCodec::decode(std::span<const u8> frame, std::span<u8> raw, u32* status, Stream stream) {
  check_frame_place(frame, raw);
  run(stream, [=] {
    if (!read_sparse(frame, raw)) *status = 1;
  });
}

SpillHandle BufferUser::put(const SpillManager& manager, const RawBytes& bytes,
                            const BufferOptions& options) const {
  const StreamGuard guard(backend, stream);
  return manager.copy(bytes.data(), bytes.size(), options, stream);
}

void BufferUser::write(const SpillHandle& handle, const RawBytes& bytes) const {
  const StreamGuard guard(backend, stream);
  backend.copy(handle.lease(stream).data(), bytes.data(), bytes.size(), stream);
}

SpillHandle BufferUser::store(const SpillManager& manager, const RawBytes& bytes, Tier tier,
                              bool in_background) const {
  const RawBytes junk(bytes.size(), 0xee);
  const Memory source = landing ? landing : allocate_host(bytes.size());
  const StreamGuard guard(backend, stream);
  if (!bytes.empty()) backend.copy(source.get(), bytes.data(), bytes.size(), stream);
  const auto call = in_background ? &SpillManager::start_store : &SpillManager::store;
  SpillHandle handle = (manager.*call)(source.get(), bytes.size(), tier, {}, stream);
  handle.wait();
  if (!bytes.empty()) backend.copy(source.get(), junk.data(), junk.size(), stream);
  return handle;
}

RawBytes BufferUser::read(const SpillHandle& handle) const {
  const Memory found = landing ? landing : allocate_host(handle.size());
  StreamGuard guard(backend, stream);
  handle.read(found.get(), stream);
  guard.finish();
  return {found.get(), found.get() + handle.size()};
}

// The lease ends while the copy is only queued.
::testing::AssertionResult BufferUser::finds(const SpillHandle& handle, const RawBytes& expected) const {
  if (handle.size() != expected.size())
    return ::testing::AssertionFailure() << "its size is " << handle.size();
  const Memory found = landing ? landing : allocate_host(expected.size());
  StreamGuard guard(backend, stream);
  if (const SpillLease lease = handle.lease(stream); lease.size() != 0)
    backend.copy(found.get(), lease.data(), lease.size(), stream);
  guard.finish();
  if (std::equal(expected.data(), expected.data() + expected.size(), static_cast<const u8*>(found.get())))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << "byte " << std::mismatch(expected.begin(), expected.end(), found.get()).second - found.get()
         << " of " << expected.size() << " differs";
}

SpillRig::SpillRig(u64 device_budget, u64 seed)
    : gpu(std::make_shared<FakeGpu>(seed)),
      codec(std::make_shared<SparseCodec>(gpu.get())),
      options{.device_budget = device_budget,
              .pinned_budget = 64 * mebibyte,
              .pageable_budget = 64 * mebibyte,
              .disk_budget = 256 * mebibyte},
      machine{.device = Device::cuda(),
              .backend = gpu,
              .codec = codec,
              .speeds = Speeds{50e9, 2500e9, 2500e9},
              .largest_reserve = 2 * mebibyte,
              .chunk_bytes = mebibyte,
              .bounce_bytes = 256 * kibibyte,
              .most_threads = 2},
      user{*gpu} {
  gpu->laziness = 1000;
  gpu->traits.granularity = 256 * kibibyte;
}

SpillRig::~SpillRig() {
  EXPECT_EQ(gpu->counters.device_bytes, 0);
  EXPECT_EQ(gpu->counters.pinned_bytes, 0);
  EXPECT_EQ(gpu->counters.open_events, 0);
  EXPECT_EQ(gpu->counters.open_streams, 0);
}

::testing::AssertionResult within_budgets(const SpillManager& manager) {
  const SpillCounters now = manager.counters();
  for (const TierCounters& tier : {now.device, now.compressed, now.pinned, now.pageable, now.disk}) {
    if (tier.peak_bytes > tier.budget)
      return ::testing::AssertionFailure() << tier.peak_bytes << " bytes in a budget of " << tier.budget;
  }
  return ::testing::AssertionResult(now.pool_bytes <= now.device.budget) << "a pool of " << now.pool_bytes;
}

::testing::AssertionResult is_empty_again(const SpillManager& manager) {
  const SpillCounters now = manager.counters();
  for (const TierCounters& tier : {now.device, now.compressed, now.pinned, now.pageable, now.disk}) {
    if (tier.bytes != 0 || tier.raw_bytes != 0)
      return ::testing::AssertionFailure() << tier.bytes << " bytes stand for " << tier.raw_bytes;
  }
  return ::testing::AssertionResult(now.free_bytes == now.pool_bytes)
         << "only " << now.free_bytes << " bytes are free";
}

}  // namespace zipflow::testing
