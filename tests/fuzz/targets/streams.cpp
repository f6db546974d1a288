// The framing of streams that are read a little at a time. An input is a byte each for the format, the
// switches and the size of a read, and then a stream.
#include "fuzz/coded_streams.hpp"
#include "support/chunks.hpp"

namespace zipflow::testing::fuzz {
namespace {

constexpr std::array stream_codecs{Codec::gzip, Codec::zlib, Codec::zstd, Codec::lz4_frame,
                                   Codec::snappy_framed};

struct Streamed {
  std::optional<ErrorCode> refusal;
  Block bytes;
  StreamReport report;
};

Streamed streamed(std::optional<Codec> codec, Input stream, u64 read_bytes, bool passes_through) {
  Streamed result;
  const auto read = [&](std::span<std::byte> room) {
    const u64 size = std::min({room.size(), stream.size(), read_bytes});
    std::ranges::copy(std::as_bytes(stream.first(size)), room.begin());
    stream = stream.subspan(size);
    return size;
  };
  const auto write = [&](std::span<const std::byte> bytes) {
    if (result.bytes.size() + bytes.size() > most_output_bytes) throw Error(ErrorCode::too_small, "enough");
    const auto* first = reinterpret_cast<const u8*>(bytes.data());
    result.bytes.insert(result.bytes.end(), first, first + bytes.size());
  };
  const StreamOptions options{.threads = 1, .pass_through = passes_through};
  result.refusal = refusal_of([&] { result.report = decode_stream(codec, read, write, options); });
  return result;
}

bool run_stream(Input input, Device) {
  enum { names_the_codec = 1, passes_through = 2, leaves_checksums = 4 };
  Settings settings(input);
  const Codec codec = stream_codecs[settings.take(1) % stream_codecs.size()];
  const u64 switches = settings.take(1);
  const u64 read_bytes = 1 + settings.take(1);
  Block stream = settings.rest();
  if ((switches & leaves_checksums) == 0) mend_checksums(codec, stream);

  const std::optional<Codec> named = (switches & names_the_codec) != 0 ? std::optional(codec) : std::nullopt;
  const bool copies_the_rest = (switches & passes_through) != 0;
  const Streamed whole = streamed(named, stream, stream.size(), copies_the_rest);
  const Streamed divided = streamed(named, stream, read_bytes, copies_the_rest);
  require(whole.refusal.has_value() == divided.refusal.has_value(), "the size of reads changes no verdict");
  if (whole.refusal) return false;
  require(whole.bytes == divided.bytes, "the size of reads changes no byte");
  require(whole.report.output_bytes == whole.bytes.size() && whole.report.input_bytes <= stream.size(),
          "the report counts the bytes");
  const Coded chunk = decoded_on(Device::cpu(), codec, {{stream, whole.bytes.size()}})[0];
  if (!chunk.error && whole.report.codec == codec && !copies_the_rest)
    require(chunk.bytes == whole.bytes, "a stream decodes as it does in memory");
  return true;
}

Inputs stream_seeds() {
  Inputs seeds;
  Block mixed{0, 0, 50};
  for (u64 format = 0; format < stream_codecs.size(); ++format) {
    for (const CodedStream& stream : sample_streams(stream_codecs[format]))
      seeds.push_back(concatenated({block_of({format, seeds.size() % 4, 50}, 1), stream.bytes}));
    if (stream_codecs[format] != Codec::zlib)
      mixed = concatenated({mixed, coded_with(stream_codecs[format], wordy_bytes(40, format))});
  }
  seeds.push_back(mixed);
  return seeds;
}

}  // namespace

Target stream_target() { return {"stream", stream_seeds, run_stream, false}; }

}  // namespace zipflow::testing::fuzz
