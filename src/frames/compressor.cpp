#include "frames/compressor.hpp"

#include "device/host.hpp"
#include "frames/arrays/passes.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 largest_frame = frames::plain_frame_size(frames::max_frame_bytes);

bool is_frame_aligned(const void* address) { return reinterpret_cast<u64>(address) % frame_alignment == 0; }

Backend& backend_of(const std::shared_ptr<Card>& card) {
  static auto& host = *new HostBackend;  // never destroyed, like the cards
  if (card) return card->gpu();
  return host;
}

// A codec keeps its card alive, so the card cannot hold it. Tests substitute cards, so this keeps only the
// latest codec of each index. It is never destroyed, like the cards.
std::shared_ptr<FrameCodec> shared_gpu_codec(const std::shared_ptr<Card>& card, int index) {
  struct Entry {
    const Card* card = nullptr;
    std::shared_ptr<FrameCodec> codec;
  };
  static auto& mutex = *new std::mutex;
  static auto& entries = *new std::map<int, Entry>;
  const std::lock_guard lock(mutex);
  Entry& entry = entries[index];
  if (entry.card != card.get()) {
    // A later call may come when there is no memory to load a kernel in.
    array_pass_kernel(*card);
    entry = {card.get(), make_gpu_codec(card)};
  }
  return entry.codec;
}

}  // namespace

Compressor::Compressor(Device device, Stream stream, unsigned threads)
    : device_(device),
      card_(card_for(device)),
      backend_(backend_of(card_)),
      stream_(stream),
      codec_(card_ ? shared_gpu_codec(card_, device.index) : make_cpu_codec(threads)),
      mailbox_(host_memory(sizeof(Mailbox))) {}

template <class Work>
auto Compressor::drained(const Work& work) {
  try {
    return work();
  } catch (...) {
    drain(backend_, stream_);
    throw;
  }
}

u64 Compressor::bound(u64 raw_bytes) {
  const u64 whole = raw_bytes == 0 ? 0 : (raw_bytes - 1) / frames::max_frame_bytes;
  return whole * largest_frame + frames::plain_frame_size(raw_bytes - whole * frames::max_frame_bytes);
}

u64 Compressor::scratch_to_compress(u64 raw_bytes, const void* output) {
  const u32 most = std::min<u64>(raw_bytes, frames::max_frame_bytes);
  return Sampled::scratch_bytes(most) + (is_frame_aligned(output) ? 0 : frames::plain_frame_size(most));
}

u64 Compressor::scratch_to_decompress(u64 compressed_bytes, const void* compressed) {
  return sum_bytes + (is_frame_aligned(compressed) ? 0 : std::min(compressed_bytes, largest_frame));
}

void Compressor::take_scratch(u64 bytes, std::span<u8> given) {
  if (given.data() == nullptr) {
    if (bytes != 0) own_scratch_ = card_ ? card_->allocate(bytes, stream_) : allocate_host(bytes);
    scratch_ = {own_scratch_.get(), bytes};
    return;
  }
  require_reach(given, "the scratch");
  if (!is_frame_aligned(given.data()))
    fail(ErrorCode::invalid_argument, "the scratch is not aligned to {} bytes", frame_alignment);
  if (given.size() < bytes)
    fail(ErrorCode::too_small, "the scratch has {} bytes, and {} are needed", given.size(), bytes);
  scratch_ = given.first(bytes);
}

void Compressor::require_apart(std::span<const u8> input, std::span<const u8> output) const {
  if (overlap(input, output)) fail(ErrorCode::invalid_argument, "the input and the output overlap");
  if (overlap(scratch_, input) || overlap(scratch_, output))
    fail(ErrorCode::invalid_argument, "the scratch overlaps the input or the output");
}

u64 Compressor::compress(std::span<const u8> input, std::span<u8> output, u32 width) {
  u64 written = 0;
  do {
    const std::span<const u8> raw = input.first(std::min<u64>(input.size(), frames::max_frame_bytes));
    input = input.subspan(raw.size());
    const u64 stored =
        drained([&] { return compress_frame(raw, input.size(), output.subspan(written), width); });
    if (stored == 0) return 0;
    written += stored;
  } while (!input.empty());
  return written;
}

u64 Compressor::compress_frame(std::span<const u8> raw, u64 following, std::span<u8> output, u32 width) {
  const u64 plain_size = frames::plain_frame_size(raw.size());
  const u64 room = std::min(plain_size, align_down(output.size(), frame_alignment));
  if (room < smallest_frame(raw.size())) return 0;
  u8* frame =
      is_frame_aligned(output.data()) ? output.data() : scratch_.data() + Sampled::scratch_bytes(raw.size());

  const Sampled input{raw, scratch_.data(), mailbox().forecasts};
  codec_->sample(input, width, stream_);
  u64 stored = encode(input, {0, raw.size(), following}, {frame, room});
  if (stored == 0 && room == plain_size)
    stored = encode(input, {0, raw.size(), following, true}, {frame, room});
  if (stored == 0) return 0;

  codec_->add_checksum({frame, stored}, reinterpret_cast<u64*>(frame) + frames::checksum_word, stream_);
  if (frame != output.data()) queue_copy(output.data(), frame, stored);
  wait();
  return stored;
}

u64 Compressor::encode(const Sampled& input, FramePart part, std::span<u8> frame) {
  codec_->encode(input, part, frame, &mailbox().stored, stream_);
  wait();
  return mailbox().stored;
}

FrameRun Compressor::find_frames(std::span<const u8> compressed) {
  FrameRun run;
  u64 size = 0;
  do {
    const frames::Header header = read_header(compressed.subspan(size));
    require_intact(run.headers.empty() || (header.raw <= run.headers.back().following &&
                                           run.headers.back().following - header.raw == header.following),
                   "frames disagree on the size of their buffer");
    run.headers.push_back(header);
    size += header.size;
  } while (run.headers.back().following != 0);
  run.bytes = compressed.first(size);
  return run;
}

frames::Header Compressor::read_header(std::span<const u8> bytes) {
  require_whole(bytes.size() >= sizeof(frames::Header));
  copy(&mailbox().header, bytes.data(), sizeof(frames::Header));
  const frames::Header header = mailbox().header;
  if (header.magic == array_magic)
    fail(ErrorCode::invalid_argument, "these bytes are a compressed Arrow array, not a buffer");
  if (header.magic != frames::magic)
    fail(ErrorCode::corrupt, "these bytes are not a buffer that ZipFlow compressed");
  if (header.version > frames::version)
    fail(ErrorCode::unsupported, "frame version {} needs a newer ZipFlow", header.version);
  require_intact(header.version != 0 && header.raw <= frames::max_frame_bytes &&
                     (header.following == 0 || header.raw == frames::max_frame_bytes) &&
                     header.size % frame_alignment == 0 && header.size >= smallest_frame(header.raw) &&
                     header.size <= frames::plain_frame_size(header.raw),
                 "a frame's header is impossible");
  require_whole(header.size <= bytes.size());
  return header;
}

void Compressor::decompress(const FrameRun& run, std::span<u8> output) {
  u64 read = 0;
  for (const frames::Header& header : run.headers) {
    const std::span<const u8> frame =
        drained([&] { return verified(run.bytes.subspan(read, header.size), header.checksum); });
    // Only now is the size known not to be damage.
    if (output.size() < header.raw + header.following)
      fail(ErrorCode::too_small, "the output has {} bytes, and {} are needed", output.size(),
           run.raw_bytes());
    mailbox().status = 0;
    codec_->decode(frame, output.first(header.raw), &mailbox().status, stream_);
    wait();
    require_intact(mailbox().status == 0, "a frame does not decode");
    read += header.size;
    output = output.subspan(header.raw);
  }
}

// Returns the frame at an aligned address.
std::span<const u8> Compressor::verified(std::span<const u8> frame, u64 checksum) {
  if (!is_frame_aligned(frame.data())) {
    queue_copy(scratch_.data() + sum_bytes, frame.data(), frame.size());
    frame = {scratch_.data() + sum_bytes, frame.size()};
  }
  const u64 found = add_up([&](u64* sum, Stream stream) { codec_->add_checksum(frame, sum, stream); });
  require_intact(found == checksum, "a frame's checksum does not match");
  return frame;
}

u64 Compressor::add_up(const std::function<void(u64*, Stream)>& add) {
  drained([&] {
    if (card_) {
      card_->gpu().clear(scratch_.data(), sizeof(u64), stream_);
    } else {
      store_at<u64>(scratch_.data(), 0);
    }
    add(reinterpret_cast<u64*>(scratch_.data()), stream_);
    copy(&mailbox().sum, scratch_.data(), sizeof(u64));
  });
  return mailbox().sum;
}

Memory Compressor::host_memory(u64 bytes) const {
  return card_ ? card_->borrow_pinned(bytes) : allocate_host(bytes);
}

void Compressor::copy(void* to, const void* from, u64 bytes) {
  queue_copy(to, from, bytes);
  wait();
}

}  // namespace zipflow::detail
