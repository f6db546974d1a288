// A job is a run of blocks. A worker encodes each into a slot, and joins them as their framing says.
//
// zlib and a single gzip member have no framing for blocks, so theirs are *spliced* into one Deflate stream,
// and the writing thread takes the checksum.
#include "base/stop.hpp"
#include "batches/batch.hpp"
#include "batches/buffers.hpp"
#include "batches/framing.hpp"
#include "codecs/deflate/wrappers.cuh"
#include "streams/coder.hpp"
#include "streams/content_sum.hpp"
#include "streams/cuts.hpp"
#include "streams/input.hpp"
#include "streams/pipeline.hpp"
#include "streams/splice.hpp"
#include "streams/streams.hpp"

namespace zipflow::detail::streams {
namespace {

using batches::Placement;
using zf::deflate::Wrapper;

// On the CPU, a block is many times its format's window, or for Zstandard twice, so that starting afresh
// costs little.
u64 usual_block_bytes(Codec codec, const StreamOptions& options, bool is_gpu) {
  constexpr int first_level_of_4_mib = 9;
  constexpr int first_level_of_8_mib = 17;
  if (is_gpu) return 64 * kibibyte;
  u64 bytes = mebibyte;
  if (codec == Codec::zstd) {
    const int level = options.level.value_or(0);
    bytes = (level >= first_level_of_8_mib ? 16 : level >= first_level_of_4_mib ? 8 : 4) * mebibyte;
  }
  if (options.rsyncable) return bytes / 4;
  // Deflate is slow, so the threads that finish first would wait long for the last block.
  return codec == Codec::gzip || codec == Codec::zlib ? bytes / 2 : bytes;
}

batches::Framing spliced_framing() {
  return {.chunk_codec = &byte_codec(Codec::deflate),
          .place = [](std::span<const u8>, std::span<const u8> coded) { return batches::with_body(coded); }};
}

struct EncodeJob {
  Buffer input;
  Buffer slots;
  Buffer output;
  std::span<const u8> raw;
  std::vector<u64> block_sizes;
  bool is_first = false;
  std::span<u8> coded;  // after one spare byte
};

class StreamEncoder {
 public:
  StreamEncoder(Codec codec, const ByteReader& read, const ByteWriter& write, const StreamOptions& options)
      : codec_(codec),
        options_(options),
        write_(write),
        is_spliced_(codec == Codec::zlib || options.single_member),
        framing_(is_spliced_ ? spliced_framing() : batches::framing_of(codec)),
        coder_(options),
        chunk_bytes_(framing_.allowed_chunk_bytes(options.chunk_bytes != 0
                                                      ? options.chunk_bytes
                                                      : usual_block_bytes(codec, options, coder_.is_gpu()))),
        input_(read, options.stop, 0),
        sum_(codec == Codec::zlib ? ContentSum::Kind::adler32 : ContentSum::Kind::crc32),
        jobs_(coder_.slots()),
        pipeline_(
            coder_.workers(), jobs_.size(), [this](std::size_t slot) { code(jobs_[slot]); },
            [this](std::size_t slot) { write_out(jobs_[slot]); }) {}

  StreamReport run() {
    std::size_t slot = pipeline_.acquire();
    for (; fill(jobs_[slot]); slot = pipeline_.acquire()) pipeline_.submit(slot);
    pipeline_.finish(slot);
    close();
    return {.codec = codec_, .input_bytes = input_.position(), .output_bytes = written_};
  }

 private:
  // Returns whether more may follow. An empty input is one empty block.
  bool fill(EncodeJob& job) {
    job.is_first = input_.position() == 0;
    job.block_sizes.clear();
    bool has_ended = false;
    input_.peek(align_up(coder_.job_bytes(), chunk_bytes_));
    while (!has_ended && input_.held_bytes() < coder_.job_bytes()) {
      std::span<const u8> block = input_.peek(chunk_bytes_);
      block = block.first(std::min(block.size(), chunk_bytes_));
      const u64 size = options_.rsyncable ? content_cut(block, chunk_bytes_) : block.size();
      has_ended = size == block.size() && size < chunk_bytes_;
      if (size != 0 || input_.position() == 0) job.block_sizes.push_back(size);
      input_.skip(size);
    }
    job.raw = input_.hand_over(job.input);
    return !has_ended;
  }

  void code(EncodeJob& job) const {
    throw_if_stopped(options_.stop);
    const ByteCodec& codec = *framing_.chunk_codec;
    u64 all_slot_bytes = 0;
    for (const u64 size : job.block_sizes) all_slot_bytes += codec.bound(size) + most_splice_bytes;
    job.slots.reserve(all_slot_bytes);

    std::vector<ByteChunk> chunks;
    u64 raw_at = 0;
    u64 slot_at = 0;
    for (const u64 size : job.block_sizes) {
      chunks.push_back({std::as_bytes(job.raw.subspan(raw_at, size)),
                        std::as_writable_bytes(job.slots.range(slot_at, codec.bound(size)))});
      raw_at += size;
      slot_at += codec.bound(size) + most_splice_bytes;
    }
    const std::vector<ChunkResult> results = coder_.run(codec, Coding::encode, chunks);

    std::vector<Placement> placements;
    placements.reserve(chunks.size() + 1);
    for (std::size_t k = 0; k < chunks.size(); ++k)
      placements.push_back(place(chunks[k], batches::size_or_throw(results[k])));
    if (job.is_first) open(placements);
    join(placements, job);
  }

  Placement place(const ByteChunk& chunk, u64 size) const {
    const std::span slot(reinterpret_cast<u8*>(chunk.output.data()), size + most_splice_bytes);
    return framing_.place({reinterpret_cast<const u8*>(chunk.input.data()), chunk.input.size()},
                          slot.first(is_spliced_ ? leave_open(slot, size) : size));
  }

  // Puts what opens the stream before its first block.
  void open(std::vector<Placement>& placements) const {
    Placement opening = framing_.opening(std::nullopt, chunk_bytes_);
    if (codec_ == Codec::zlib) {
      for (u32 k = 0; k < header_bytes(Wrapper::zlib); ++k)
        batches::add_to_prefix(opening, header_byte(Wrapper::zlib, k), 1);
    } else if (codec_ == Codec::gzip) {
      const std::string& name = options_.name;
      // The first member gives up its own header for one with the name and the time.
      placements[0].prefix_size = 0;
      opening = batches::gzip_header(
          {reinterpret_cast<const u8*>(name.c_str()), name.empty() ? 0 : name.size() + 1}, options_.modified,
          is_spliced_ ? std::nullopt : std::optional<u64>(placements[0].size()));
    }
    placements.insert(placements.begin(), opening);
  }

  static void join(std::span<Placement> placements, EncodeJob& job) {
    u64 size = 0;
    for (const Placement& placement : placements) size += placement.size();
    job.output.reserve(1 + size);
    job.coded = job.output.range(1, size);
    u8* target = job.coded.data();
    for (Placement& placement : placements)
      placement.target = std::exchange(target, target + placement.size());
    batches::gather(placements, nullptr, {.threads = 1});
  }

  // A job's last byte waits for the next job. An output that is abandoned then ends within a frame, so no
  // reader takes it for a whole stream.
  void write_out(EncodeJob& job) {
    if (is_spliced_) sum_.add(job.raw);
    if (job.coded.empty()) return;
    job.output.data()[0] = last_byte_.value_or(0);
    send(last_byte_ ? job.output.range(0, job.coded.size()) : job.coded.first(job.coded.size() - 1));
    last_byte_ = job.coded.back();
  }

  void close() {
    std::vector<u8> rest{*last_byte_};
    rest.insert(rest.end(), framing_.closing.prefix, framing_.closing.prefix + framing_.closing.prefix_size);
    if (is_spliced_) {
      const Wrapper wrapper = codec_ == Codec::zlib ? Wrapper::zlib : Wrapper::gzip;
      for (const u8 byte : closing_block) rest.push_back(byte);
      for (u32 k = 0; k < trailer_bytes(wrapper); ++k)
        rest.push_back(trailer_byte(wrapper, k, sum_.value(), sum_.size()));
    }
    send(rest);
  }

  void send(std::span<const u8> bytes) {
    throw_if_stopped(options_.stop);
    write_(std::as_bytes(bytes));
    written_ += bytes.size();
  }

  const Codec codec_;
  const StreamOptions& options_;
  const ByteWriter& write_;
  const bool is_spliced_;
  const batches::Framing framing_;
  const Coder coder_;
  const u64 chunk_bytes_;
  Input input_;
  // These three belong to the writing stage.
  ContentSum sum_;
  std::optional<u8> last_byte_;
  u64 written_ = 0;
  std::vector<EncodeJob> jobs_;
  Pipeline pipeline_;
};

void require_options_of(Codec codec, const StreamOptions& options) {
  batches::require_level(byte_codec(codec), options.level);
  batches::require_chunk_bytes(options.chunk_bytes);
  if (codec != Codec::gzip && (options.single_member || !options.name.empty() || options.modified != 0)) {
    fail(ErrorCode::invalid_argument, "only gzip has members, a name and a time; the codec is {}",
         byte_codec(codec).name);
  }
  if (options.name.size() > most_name_bytes || options.name.find('\0') != std::string::npos)
    fail(ErrorCode::invalid_argument, "a name has up to {} bytes, none of them NUL", most_name_bytes);
}

}  // namespace

StreamReport encode(Codec codec, const ByteReader& read, const ByteWriter& write,
                    const StreamOptions& options) {
  require_options_of(codec, options);
  return StreamEncoder(codec, read, write, options).run();
}

}  // namespace zipflow::detail::streams
