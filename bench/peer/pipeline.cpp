// Compacts nvCOMP's chunks, and overlaps their copy with their decoding.
#include "peer/pipeline.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace zipflow::bench {
namespace {

// Codecs that block the host until their stream is idle get the first lane to themselves.
constexpr std::size_t lane_count = 7;

}  // namespace

StoredBuffer::StoredBuffer(const Gpu& gpu, const Codec& codec, const Chunks& compressed, double decode_ms)
    : codec_(&codec), memory_(stored_size(compressed)), decode_ms_(decode_ms) {
  std::size_t start = 0;
  for (const Bytes chunk : compressed) {
    chunks_.push_back(bytes().subspan(start, chunk.size()));
    start += round_up(chunk.size(), chunk_alignment);
  }
  const std::size_t stride = compressed_stride(codec);
  gpu.read_back({compressed.front().data(), compressed.size() * stride}, stride,
                [&](std::size_t index, Bytes slot) {
                  std::memcpy(chunks_[index].data(), slot.data(), chunks_[index].size());
                });
  pin_ = pin(bytes());
}

Chunks StoredBuffer::chunks_in(Bytes copy) const {
  Chunks moved = chunks_;
  for (Bytes& chunk : moved) chunk = copy.subspan(chunk.data() - bytes().data(), chunk.size());
  return moved;
}

Pipeline::Pipeline(const Gpu& gpu, const std::vector<const StoredBuffer*>& buffers,
                   const std::vector<Bytes>& outputs, std::size_t piece_bytes)
    : gpu_(gpu), lanes_(lane_count) {
  // The most decoding for the least copying goes first, so that little is left when the last byte arrives.
  const auto slowness = [&](std::size_t index) {
    return buffers[index]->decode_ms() / double(buffers[index]->bytes().size() + 1);
  };
  std::vector<std::size_t> order(buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](auto left, auto right) { return slowness(left) > slowness(right); });
  for (const std::size_t index : order) add_pieces(*buffers[index], outputs[index], piece_bytes);
  for (Lane& lane : lanes_) lane.scratch = gpu.arena().take(lane.scratch_bytes);
}

void Pipeline::add_pieces(const StoredBuffer& buffer, Bytes output, std::size_t piece_bytes) {
  const Codec* codec = buffer.codec();
  if (codec == nullptr) {
    pieces_.push_back({.host = buffer.bytes().data(), .device = output});
    return;
  }
  const Bytes copy = gpu_.arena().take(buffer.bytes().size());
  const Chunks inputs = buffer.chunks_in(copy);
  const Chunks outputs = split(output, codec->chunk_bytes);
  const std::size_t pieces = round_up(output.size(), piece_bytes) / piece_bytes;
  const std::size_t step = round_up(inputs.size(), pieces) / pieces;
  for (std::size_t first = 0; first < inputs.size(); first += step) {
    const auto batch = std::span(inputs).subspan(first, std::min(step, inputs.size() - first));
    const Decoder decoder(gpu_, *codec, batch, std::span(outputs).subspan(first, batch.size()));
    const std::size_t start = batch.front().data() - copy.data();
    const std::size_t lane = codec->blocks_host ? 0 : 1 + pieces_.size() % (lane_count - 1);
    lanes_[lane].scratch_bytes = std::max(lanes_[lane].scratch_bytes, decoder.scratch_bytes());
    pieces_.push_back(
        {buffer.bytes().data() + start, copy.subspan(start, stored_size(batch)), decoder, lane});
  }
}

void Pipeline::run() const {
  // Every copy is enqueued before any decode, so that a codec that blocks the host cannot starve the link.
  for (const Piece& piece : pieces_) {
    gpu_.copy(piece.device.data(), piece.host, piece.device.size());
    must(cudaEventRecord(piece.arrived.get(), gpu_.stream()));
  }
  for (const Piece& piece : pieces_) {
    if (!piece.decoder) continue;
    const Lane& lane = lanes_[piece.lane];
    must(cudaStreamWaitEvent(lane.stream.get(), piece.arrived.get()));
    piece.decoder->launch(lane.scratch, lane.stream.get());
  }
  gpu_.wait();
  for (const Lane& lane : lanes_) must(cudaStreamSynchronize(lane.stream.get()));
}

void Pipeline::check() const {
  for (const Piece& piece : pieces_) {
    if (piece.decoder) piece.decoder->check(gpu_);
  }
}

}  // namespace zipflow::bench
