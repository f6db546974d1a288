#include "streams/decoder.hpp"

#include "base/stop.hpp"

namespace zipflow::detail::streams {
namespace {

constexpr u64 read_ahead_bytes = 128 * kibibyte;
constexpr std::size_t most_job_parts = 4096;
// What a reader decodes itself goes to the writer in steps that are still in the cache.
constexpr u64 most_room_bytes = 512 * kibibyte;

[[noreturn]] void fail_at(u64 position, const ChunkResult& result) {
  fail(*result.error, "at byte {}: {}", position, result.cause);
}

}  // namespace

Decoder::Decoder(const ByteReader& read, const ByteWriter& write, const StreamOptions& options)
    : write_(write),
      stop_(options.stop),
      coder_(options),
      input_(read, options.stop, read_ahead_bytes),
      jobs_(coder_.slots()),
      pipeline_(
          coder_.workers(), jobs_.size(), [this](std::size_t slot) { code(jobs_[slot]); },
          [this](std::size_t slot) { write_out(jobs_[slot]); }) {}

void Decoder::fail_here(Cause cause) const {
  fail_at(position() + (cause == Cause::cut_short ? input_.waiting_bytes() : 0), result_of({cause}));
}

std::span<const u8> Decoder::require(u64 bytes) {
  const std::span<const u8> seen = peek(bytes);
  if (seen.size() < bytes) fail_here(Cause::cut_short);
  return seen;
}

u32 Decoder::take_word() {
  const auto word = load_at<u32>(require(sizeof(u32)).data());
  skip(sizeof(u32));
  return word;
}

void Decoder::discard(u64 bytes) {
  while (bytes != 0) {
    const u64 step = std::min(bytes, require(1).size());
    skip(step);
    bytes -= step;
    relieve();
  }
}

void Decoder::copy(u64 bytes) {
  while (bytes != 0) {
    const std::span<const u8> input = require(1);
    const std::span<u8> output = room();
    const u64 step = std::min({bytes, input.size(), output.size()});
    std::copy_n(input.data(), step, output.data());
    skip(step);
    bytes -= step;
    produced(step);
  }
}

Decoder::Job& Decoder::job() {
  if (!slot_) {
    throw_if_stopped(stop_);
    slot_ = pipeline_.acquire();
    Job& fresh = jobs_[*slot_];
    fresh.parts.clear();
    fresh.output_size = fresh.decoded_end = 0;
    fresh.has_pieces = false;
  }
  return jobs_[*slot_];
}

Decoder::Part& Decoder::add_part(u64 output_size) {
  Job& open = job();
  open.parts.push_back({.position = position(),
                        .output_at = open.output_size,
                        .output_size = output_size,
                        .sum_kind = sum_kind_,
                        .result = {.size = output_size}});
  open.output_size += output_size;
  return open.parts.back();
}

void Decoder::add_piece(const batches::Piece& piece, bool is_exact) {
  Part& part = add_part(piece.decoded_size);
  part.codec = piece.codec;
  part.input_at = input_.held_bytes() + piece.start;
  part.input_size = piece.size;
  part.is_exact = is_exact;
  job().has_pieces = true;
  skip(piece.start + piece.size);
  relieve();
}

std::span<u8> Decoder::room() {
  Job& open = job();
  open.output.reserve(open.output_size + most_room_bytes, open.decoded_end);
  return open.output.range(open.output_size, most_room_bytes);
}

void Decoder::produced(u64 bytes) {
  if (bytes != 0) {
    add_part(bytes);
    job().decoded_end = job().output_size;
  }
  relieve();
}

void Decoder::seal_content(Seal seal) {
  add_part(0).seal = seal;
  sum_kind_.reset();
  relieve();
}

void Decoder::relieve() {
  const Job& open = job();
  const u64 full = open.has_pieces ? coder_.job_bytes() : most_room_bytes;
  if (open.output_size >= full || input_.held_bytes() >= full || open.parts.size() >= most_job_parts) flush();
}

void Decoder::flush() {
  if (job().parts.empty()) return input_.drop_held();
  const std::size_t slot = close_job();
  pipeline_.submit(slot, jobs_[slot].has_pieces);
}

u64 Decoder::finish() {
  const std::size_t slot = close_job();
  pipeline_.finish(slot, jobs_[slot].has_pieces);
  return written_;
}

std::size_t Decoder::close_job() {
  Job& open = job();
  open.output.reserve(open.output_size, open.decoded_end);
  if (open.has_pieces) open.coded = input_.hand_over(open.input);
  input_.drop_held();
  return *std::exchange(slot_, std::nullopt);
}

void Decoder::code(Job& job) const {
  throw_if_stopped(stop_);
  std::map<const ByteCodec*, std::vector<Part*>> batches;
  for (Part& part : job.parts) {
    if (part.codec != nullptr) batches[part.codec].push_back(&part);
  }
  for (const auto& [codec, parts] : batches) {
    std::vector<ByteChunk> chunks;
    for (const Part* part : parts) {
      chunks.push_back({std::as_bytes(job.coded.subspan(part->input_at, part->input_size)),
                        std::as_writable_bytes(job.output.range(part->output_at, part->output_size))});
    }
    const std::vector<ChunkResult> results = coder_.run(*codec, Coding::decode, chunks);
    for (std::size_t k = 0; k < parts.size(); ++k) parts[k]->result = results[k];
  }
}

// Parts that lie end to end go in one call.
void Decoder::write_out(const Job& job) {
  throw_if_stopped(stop_);
  std::span<const u8> run;
  const auto send = [&] {
    if (!run.empty()) write_(std::as_bytes(run));
    written_ += std::exchange(run, {}).size();
  };
  for (const Part& part : job.parts) {
    const std::span<const u8> bytes = job.output.range(part.output_at, part.result.size);
    if (const ChunkResult verdict = check(part, bytes); verdict.error) {
      send();
      fail_at(part.position, verdict);
    }
    if (run.data() + run.size() != bytes.data()) send();
    run = {bytes.data() - run.size(), run.size() + bytes.size()};
  }
  send();
}

ChunkResult Decoder::check(const Part& part, std::span<const u8> bytes) {
  // The room was what the framing stated.
  if (part.result.error == ErrorCode::too_small) return result_of({Cause::damaged});
  if (part.result.error) return part.result;
  if (part.is_exact && bytes.size() != part.output_size) return result_of({Cause::damaged});
  if (!part.sum_kind) return {};
  if (!sum_) sum_.emplace(*part.sum_kind);
  sum_->add(bytes);
  if (!part.seal) return {};
  const ContentSum sum = *std::exchange(sum_, std::nullopt);
  if (part.seal->checksum && *part.seal->checksum != sum.value()) return result_of({Cause::wrong_checksum});
  return result_of({part.seal->size && *part.seal->size != sum.size() ? Cause::damaged : Cause::none});
}

}  // namespace zipflow::detail::streams
