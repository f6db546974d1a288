// What the readers of the formats work with. A reader walks its frames on the calling thread, and describes
// the output as *parts*: pieces of input that a worker decodes, and bytes that it has decoded itself.
//
// Any call that adds a part may submit the job, which ends what `peek` has shown.
#pragma once

#include "batches/framing.hpp"
#include "streams/coder.hpp"
#include "streams/content_sum.hpp"
#include "streams/input.hpp"
#include "streams/pipeline.hpp"

namespace zipflow::detail::streams {

// A frame that states more than this is decoded as it arrives, so no claim makes memory grow.
inline constexpr u64 most_piece_output = 16 * mebibyte;
inline constexpr u64 most_piece_input = most_piece_output + mebibyte;

// What the end of a frame says of its content.
struct Seal {
  std::optional<u32> checksum;
  std::optional<u64> size;
};

class Decoder {
 public:
  Decoder(const ByteReader& read, const ByteWriter& write, const StreamOptions& options);

  u64 position() const { return input_.position(); }
  // As `Input` does.
  std::span<const u8> peek(u64 bytes) { return input_.peek(bytes); }
  void skip(u64 bytes) { input_.skip(bytes); }
  // These throw if the input ends first.
  std::span<const u8> require(u64 bytes);
  u32 take_word();
  void discard(u64 bytes);
  // From the input to the output, as they are.
  void copy(u64 bytes);

  // The piece is at `start` from the cursor, which moves past it. Unless it `is_exact`, it may decode to
  // less.
  void add_piece(const batches::Piece& piece, bool is_exact);
  // Where a reader decodes to, which is never empty. It then says how much it `produced`.
  std::span<u8> room();
  void produced(u64 bytes);
  // Submits the job if it is full. A reader calls this as it skips bytes that give no part.
  void relieve();
  // Submits whatever there is, before a read that may wait.
  void flush();

  // The parts between these two are summed as they are written.
  void open_content(ContentSum::Kind kind) { sum_kind_ = kind; }
  void seal_content(Seal seal);

  // Waits until all is written, and returns how much that is.
  u64 finish();

  [[noreturn]] void fail_here(Cause cause) const;

 private:
  struct Part {
    const ByteCodec* codec = nullptr;  // null if it is decoded already
    u64 position = 0;                  // in the whole input
    u64 input_at = 0;
    u64 input_size = 0;
    u64 output_at = 0;
    u64 output_size = 0;
    bool is_exact = true;
    std::optional<ContentSum::Kind> sum_kind;
    std::optional<Seal> seal;
    ChunkResult result;
  };

  struct Job {
    Buffer input;
    Buffer output;
    std::span<const u8> coded;
    std::vector<Part> parts;
    u64 output_size = 0;
    u64 decoded_end = 0;  // of the last part that is decoded already
    bool has_pieces = false;
  };

  Job& job();
  Part& add_part(u64 output_size);
  std::size_t close_job();
  void code(Job& job) const;
  void write_out(const Job& job);
  ChunkResult check(const Part& part, std::span<const u8> bytes);

  const ByteWriter& write_;
  const std::stop_token stop_;
  const Coder coder_;
  Input input_;
  std::optional<std::size_t> slot_;
  std::optional<ContentSum::Kind> sum_kind_;
  // These two belong to the writing stage.
  std::optional<ContentSum> sum_;
  u64 written_ = 0;
  std::vector<Job> jobs_;
  Pipeline pipeline_;
};

}  // namespace zipflow::detail::streams
