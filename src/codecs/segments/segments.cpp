#include "codecs/segments/segments.hpp"

#include <array>

#include "base/error.hpp"
#include "codecs/checksums/crc32c.hpp"

namespace zipflow::detail::segments {
namespace {

using zf::segments::alphabet;
using zf::segments::chunk_header_bytes;
using zf::segments::part_bytes;
using zf::segments::Segment;
using zf::segments::segment_bytes;
using zf::segments::segment_header_words;
using zf::segments::segment_parts;

constexpr u64 word_bytes = sizeof(u32);

template <class Byte>
std::span<Byte> part_of(std::span<Byte> bytes, Segment segment, u32 part) {
  return bytes.subspan(u64{part} * part_bytes, segment.bytes_of(part));
}

// Returns its size, or 0 if it does not fit.
u64 encode_segment(const Streams& streams, std::span<const u8> input, std::span<u8> output) {
  const Weights weights = streams.weights_for(count_symbols(input, alphabet));
  const Bytes model = pack_weights(weights);
  const Streams::Encode encode_part = streams.encoder_for(weights);
  Segment segment{static_cast<u32>(input.size()), static_cast<u32>(model.size() / word_bytes)};
  std::array<Array<u32>, segment_parts> coded;
  for (u32 part = 0; part < segment.parts(); ++part) {
    encode_part(part_of(input, segment, part), coded[part]);
    if (coded[part].size() < segment.stored_words(part))
      segment.stream_sizes |= coded[part].size() << 16 * part;
  }
  segment = segment.or_stored();
  if (segment.size() > output.size()) return 0;

  const auto place = [&](u32 word) { return output.data() + word * word_bytes; };
  store_at(place(0), segment.model_words);
  store_at(place(1), segment.stream_sizes);
  std::copy_n(model.data(), segment.model_words * word_bytes, place(segment_header_words));
  for (u32 part = 0; part < segment.parts(); ++part) {
    const std::span<const u8> raw = part_of(input, segment, part);
    u8* to = place(segment.place_of(part));
    if (segment.stream_words(part) == 0)
      std::fill(std::ranges::copy(raw, to).out, place(segment.place_of(part + 1)), 0);
    else
      std::memcpy(to, coded[part].data(), coded[part].size() * word_bytes);
    store_at(place(segment.place_of_checksum(part)), crc32c(raw));
  }
  return segment.size();
}

Cause decode_segment(const Streams& streams, Segment segment, const u8* start, std::span<u8> output) try {
  const auto place = [&](u32 word) { return start + word * word_bytes; };
  Streams::Decode decode_part;
  if (segment.model_words != 0) {
    decode_part = streams.decoder_for(
        unpack_weights({place(segment_header_words), segment.model_words * word_bytes}, alphabet));
  }
  Cause cause = Cause::none;
  Array<u32> aligned;
  for (u32 part = 0; part < segment.parts(); ++part) {
    const std::span<u8> bytes = part_of(output, segment, part);
    const u8* from = place(segment.place_of(part));
    if (segment.stream_words(part) == 0) {
      std::copy_n(from, bytes.size(), bytes.begin());
    } else {
      aligned.resize(segment.stream_words(part));
      std::memcpy(aligned.data(), from, aligned.size() * word_bytes);
      decode_part(aligned, bytes);
    }
    if (crc32c(bytes) != load_at<u32>(place(segment.place_of_checksum(part)))) cause = Cause::wrong_checksum;
  }
  return cause;
} catch (const Error&) {
  return Cause::damaged;
}

}  // namespace

u64 bound(u64 input_size) { return zf::segments::most_chunk_size(input_size); }

u64 encoder_scratch_bytes(u64 input_size) {
  const u64 bytes = std::min<u64>(input_size, segment_bytes);
  return align_up(bytes, word_bytes) +
         divide_up(bytes, part_bytes) * zf::segments::spare_room_words * word_bytes;
}

Outcome encode(const Streams& streams, std::span<const u8> input, std::span<u8> output) {
  if (output.size() < chunk_header_bytes) return {Cause::too_small};
  store_at(output.data(), zf::segments::signature(streams.letter));
  store_at(output.data() + word_bytes, u64{input.size()});
  u64 position = chunk_header_bytes;
  for (u64 done = 0; done < input.size(); done += segment_bytes) {
    const u64 size =
        encode_segment(streams, input.subspan(done, std::min<u64>(input.size() - done, segment_bytes)),
                       output.subspan(position));
    if (size == 0) return {Cause::too_small};
    position += size;
  }
  return {Cause::none, position};
}

// With too little room it still walks the headers, which give away a size that lies.
Outcome decode(const Streams& streams, std::span<const u8> input, std::span<u8> output) {
  if (input.size() < chunk_header_bytes) return {Cause::cut_short};
  if (load_at<u32>(input.data()) != zf::segments::signature(streams.letter)) return {Cause::damaged};
  const u64 size = load_at<u64>(input.data() + word_bytes);
  input = input.subspan(chunk_header_bytes);
  for (u64 done = 0; done < size; done += segment_bytes) {
    if (input.size() < segment_header_words * word_bytes) return {Cause::cut_short};
    const Segment segment{static_cast<u32>(std::min<u64>(size - done, segment_bytes)),
                          load_at<u32>(input.data()), load_at<u64>(input.data() + word_bytes)};
    Cause cause = segment.fault(input.size());
    if (cause == Cause::none && size <= output.size())
      cause = decode_segment(streams, segment, input.data(), output.subspan(done));
    if (cause != Cause::none) return {cause};
    input = input.subspan(segment.size());
  }
  if (!input.empty()) return {Cause::extra_bytes};
  return size > output.size() ? Outcome{Cause::too_small} : Outcome{Cause::none, size};
}

}  // namespace zipflow::detail::segments
