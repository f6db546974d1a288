// A block codes a chunk. A *coder* is a struct with
//
//   struct Shared;
//   static Outcome run(Shared& shared, u8* scratch, Source source, Sink sink);
//
// Every thread of the block calls `run` alike, and the first one's outcome counts. `scratch` is aligned to 16
// bytes and holds junk, as `shared` does. Whatever the source holds, `run` touches no byte outside those
// four, and ends in a time that follows the sizes of the source and the sink.
//
// A decoder with `portion_bytes` may get several blocks for a chunk, and takes a `const Seat&` as well. One
// that fails gives the place as its size, and the first place counts. Encoders share a chunk by relay.cuh.
#pragma once

#include "codecs/outcome.cuh"
#include "simt/simt.cuh"

namespace zf {

// Both are at any address, which may be null if they are empty.
struct Source {
  const u8* bytes;
  u32 size;
};

struct Sink {
  u8* bytes;
  u32 capacity;
};

ZF_INLINE void report_outcome(const WaveParameters& wave, Outcome outcome) {
  if (thread_index() == 0) wave.outcomes[block_column()] = outcome;
}

ZF_INLINE Seat own_seat(const WaveParameters& wave) {
  return wave.seats == nullptr ? Seat{} : wave.seats[block_column()];
}

template <class Coder>
ZF_INLINE void code_chunk(const WaveParameters& wave) {
  ZF_SHARED typename Coder::Shared shared;
  const ChunkJob job = wave.jobs[block_column()];
  report_outcome(wave,
                 Coder::run(shared, job.scratch, {job.input, job.input_size}, {job.output, job.capacity}));
}

template <class Decoder>
ZF_INLINE void share_chunk(const WaveParameters& wave) {
  ZF_SHARED typename Decoder::Shared shared;
  const ChunkJob job = wave.jobs[block_column()];
  report_outcome(wave, Decoder::run(shared, job.scratch, {job.input, job.input_size},
                                    {job.output, job.capacity}, own_seat(wave)));
}

}  // namespace zf
