// Entropy segments on the CPU (see entropy/spec.md), a stream at a time.
#include "codecs/rans/rans.hpp"
#include "frames/entropy/layout.cuh"
#include "frames/segment.hpp"
#include "frames/segment_plan.hpp"

namespace zipflow::detail {
namespace {

using StreamSymbols = std::array<u8, frames::stream_elements>;

constexpr u32 lane_elements = frames::round_elements / rans::max_lanes;

// Turns each round from `rows` rows into as many columns: between the elements' order and the codec's.
template <u32 rows>
void transpose_rounds(std::span<const u8> symbols, u8* out) {
  constexpr u32 columns = frames::round_elements / rows;
  for (std::size_t round = 0; round < symbols.size(); round += frames::round_elements) {
    for (u32 row = 0; row < rows; ++row) {
      for (u32 column = 0; column < columns; ++column)
        out[round + column * rows + row] = symbols[round + row * columns + column];
    }
  }
}

// The padding repeats the last symbol, which has a frequency already.
template <class Element>
Bytes split_elements(std::span<const u8> raw, u32 padded_count, u8* planes) {
  const u32 count = raw.size() / sizeof(Element);
  Bytes symbols(padded_count);
  for (u32 byte = 0; byte < sizeof(Element); ++byte) {
    u8* out = byte + 1 < sizeof(Element) ? planes + byte * padded_count : symbols.data();
    for (u32 i = 0; i < count; ++i) out[i] = exchange_top_bits(load_at<Element>(raw.data(), i)) >> 8 * byte;
  }
  std::fill(symbols.begin() + count, symbols.end(), symbols[count - 1]);
  return symbols;
}

template <class Element>
void join_elements(const u8* symbols, const u8* planes, u32 plane_bytes, std::span<u8> raw) {
  u8* out = raw.data();
  for (std::size_t i = 0, count = raw.size() / sizeof(Element); i < count; ++i) {
    Element element = Element{symbols[i]} << 8 * (sizeof(Element) - 1);
    for (u32 byte = 0; byte + 1 < sizeof(Element); ++byte)
      element |= Element{planes[byte * plane_bytes + i]} << 8 * byte;
    store_at(out + i * sizeof(Element), exchange_top_bits(element));
  }
}

frames::StreamPlace append_stream(const rans::Encoder& encoder, std::span<const u8> symbols,
                                  LooseSegment& segment) {
  StreamSymbols ordered;
  transpose_rounds<rans::max_lanes>(symbols, ordered.data());
  Array<u32> words;
  encoder.encode_bytes({ordered.data(), symbols.size()}, words);
  const std::span coded(reinterpret_cast<const u8*>(words.data()), words.size() * sizeof(u32));
  if (coded.size() >= symbols.size()) return {segment.append(symbols) / zf::unit_bytes, 0};
  return {segment.append(coded) / zf::unit_bytes, static_cast<u32>(words.size())};
}

void read_stream(const rans::Decoder& decoder, std::span<const u8> frame, frames::StreamPlace place,
                 std::span<u8> symbols) {
  const u64 start = u64{place.position} * zf::unit_bytes;
  const u64 size = place.words == 0 ? symbols.size() : u64{place.words} * sizeof(u32);
  require_intact(start + size <= frame.size(), "a stream is out of range");
  if (place.words == 0) {
    std::copy_n(&frame[start], size, symbols.begin());
    return;
  }
  StreamSymbols ordered;
  decoder.decode_bytes({reinterpret_cast<const u32*>(&frame[start]), place.words},
                       {ordered.data(), symbols.size()});
  transpose_rounds<lane_elements>({ordered.data(), symbols.size()}, symbols.data());
}

rans::Model read_byte_model(const u8* table) {
  rans::Model model{Weights(rans::byte_alphabet), rans::byte_precision};
  for (u32 symbol = 0; symbol < rans::byte_alphabet; ++symbol) {
    model.frequencies[symbol] = load_at<u16>(table, symbol);
    require_intact(model.frequencies[symbol] >> rans::byte_precision == 0, "a frequency is too high");
  }
  return model;
}

}  // namespace

LooseSegment encode_entropy_segment(std::span<const u8> raw, frames::Recipe recipe) {
  const frames::EntropyTables tables(recipe.width, 0, raw.size());
  LooseSegment segment{{.recipe = recipe}, Bytes(tables.end, 0)};
  const Bytes symbols = with_element(recipe.width, [&]<class Element>(Element) {
    return split_elements<Element>(raw, tables.elements, segment.bytes.data() + tables.planes);
  });
  const rans::Model model = rans::make_byte_model(count_symbols<u8>(symbols, rans::byte_alphabet));
  for (u32 symbol = 0; symbol < rans::byte_alphabet; ++symbol)
    store_at<u16>(&segment.bytes[tables.frequencies + symbol * sizeof(u16)], model.frequencies[symbol]);

  const rans::Encoder encoder(model);
  for (u32 stream = 0; stream < tables.stream_count; ++stream) {
    const u32 first = stream * frames::stream_elements;
    const frames::StreamPlace place = append_stream(
        encoder, {&symbols[first], std::min(tables.elements - first, frames::stream_elements)}, segment);
    store_at(&segment.bytes[tables.streams + stream * sizeof place], place);
  }
  segment.positions = {{tables.streams, tables.stream_count, sizeof(frames::StreamPlace), zf::unit_bytes}};
  return segment;
}

void decode_entropy_segment(std::span<const u8> frame, const frames::Record& record, std::span<u8> raw) {
  const u32 width = record.recipe.width;
  const frames::EntropyTables tables(width, 0, raw.size());
  require_intact(tables.end <= frame.size() - record.tables, "a segment's tables are out of range");
  const u8* segment = frame.data() + record.tables;
  const rans::Decoder decoder(read_byte_model(segment + tables.frequencies));
  for (u32 stream = 0; stream < tables.stream_count; ++stream) {
    const u32 first = stream * frames::stream_elements;
    const u32 count = std::min(tables.elements - first, frames::stream_elements);
    StreamSymbols symbols;
    read_stream(decoder, frame, load_at<frames::StreamPlace>(segment + tables.streams, stream),
                {symbols.data(), count});
    const std::span<u8> out =
        raw.subspan(first * width, std::min<u64>(count * width, raw.size() - first * width));
    with_element(width, [&]<class Element>(Element) {
      join_elements<Element>(symbols.data(), segment + tables.planes + first, tables.elements, out);
    });
  }
}

}  // namespace zipflow::detail
