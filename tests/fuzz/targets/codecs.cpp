// Each byte codec's decoder. An input is a byte of switches, three of capacity, and a stream.
// The CPU calls the standard formats' own libraries, so a kernel that agrees with it agrees with them.
#include "codecs/byte_codec.hpp"
#include "fuzz/coded_streams.hpp"
#include "support/compression.hpp"

namespace zipflow::testing::fuzz {
namespace {

constexpr u64 capacity_bytes = 3;

class CodecTrial {
 public:
  CodecTrial(Codec codec, Input input) : codec_(codec) {
    Settings settings(input);
    switches_ = settings.take(1);
    capacity_ = settings.take(capacity_bytes) % most_output_bytes;
    stream_ = settings.rest();
    if (switches_ < leaves_checksums) mend_checksums(codec, stream_);
  }

  bool on_cpu() const {
    const std::optional<Block> decoded = as_chunk(Device::cpu(), capacity_);
    require(as_buffer(Device::cpu()) == decoded, "a stream decodes in pieces as it does whole");
    std::optional<u64> stated;
    refusal_of([&] { stated = decoded_size(codec_, std::as_bytes(Input(stream_))); });
    if (!decoded) return false;
    // In gzip the sizes follow from an extra field, which a sound stream may have wrong.
    if (stated && codec_ != Codec::gzip)
      require(stated == decoded->size(), "the stated size is the decoded one");
    require(decoded->empty() || !as_chunk(Device::cpu(), decoded->size() - 1), "a smaller output is refused");
    return true;
  }

  bool on_gpu(Device gpu) const {
    const std::optional<Block> expected = as_chunk(Device::cpu(), capacity_);
    const bool is_in_pieces = (switches_ & in_pieces) != 0;
    const std::optional<Block> decoded = is_in_pieces ? as_buffer(gpu) : as_chunk(gpu, capacity_);
    if (decoded || !cpu_is_more_lenient()) require(decoded == expected, "the kernel agrees with the CPU");
    if (codec_ == Codec::deflate && !is_in_pieces)
      require(decoded == inflated_by_zlib(stream_, capacity_), "the kernel agrees with zlib");
    return decoded.has_value();
  }

  // The lower bits misalign the buffers.
  static constexpr u8 in_pieces = 0x40;
  static constexpr u8 leaves_checksums = 0x80;

 private:
  // Each one's spec.md says where.
  bool cpu_is_more_lenient() const {
    return codec_ == Codec::deflate || codec_ == Codec::zlib || codec_ == Codec::gzip ||
           codec_ == Codec::zstd || codec_ == Codec::huffman;
  }

  PlacedBytes input_on(Device device) const { return {device, stream_, switches_ % 16}; }
  PlacedBytes output_on(Device device, u64 size) const { return {device, size, switches_ / 4 % 16}; }

  std::optional<Block> as_chunk(Device device, u64 capacity) const {
    const PlacedBytes input = input_on(device);
    const PlacedBytes output = output_on(device, capacity);
    const ByteChunk chunk{input.span(), output.span()};
    const ChunkResults results = decode_chunks(codec_, {&chunk, 1}, {.device = device, .threads = 1});
    const ChunkResult& result = results.wait()[0];
    if (result.error) return std::nullopt;
    return PlacedBytes::read_from(device, output.span().first(result.size));
  }

  std::optional<Block> as_buffer(Device device) const {
    const PlacedBytes input = input_on(device);
    const PlacedBytes output = output_on(device, capacity_);
    const CodecOptions options{.device = device, .threads = 1};
    u64 size = 0;
    if (refusal_of([&] { size = decode_buffer(codec_, input.span(), output.span(), options); }))
      return std::nullopt;
    return PlacedBytes::read_from(device, output.span().first(size));
  }

  Codec codec_;
  u64 switches_;
  u64 capacity_;
  Block stream_;
};

Inputs codec_seeds(Codec codec) {
  Inputs seeds;
  for (const CodedStream& stream : sample_streams(codec)) {
    const Block capacity = block_of({stream.decoded_size + seeds.size() % 2 * 100}, capacity_bytes);
    seeds.push_back(concatenated({{0}, capacity, stream.bytes}));
  }
  // Each kernel that takes pieces is then compiled.
  for (Block seed : Inputs(seeds)) {
    seed[0] = CodecTrial::in_pieces;
    seeds.push_back(seed);
  }
  return seeds;
}

}  // namespace

std::vector<Target> codec_targets() {
  std::vector<Target> targets;
  for (const ByteCodec& codec : all_byte_codecs()) {
    const auto run = [id = codec.id](Input input, Device device) {
      const CodecTrial trial(id, input);
      return device == Device::cpu() ? trial.on_cpu() : trial.on_gpu(device);
    };
    targets.push_back({std::string(codec.name), [id = codec.id] { return codec_seeds(id); }, run});
  }
  return targets;
}

}  // namespace zipflow::testing::fuzz
