// Runs a user's encoder on each chunk, and then the decoder as a GPU will, so that nothing is stored that
// does not come back.
#include <cstring>

#include "encodings/plugin/loaded.hpp"

namespace zipflow::detail::plugins {
namespace {

// One stream's codes, as the words that its child takes.
class StreamWords {
 public:
  explicit StreamWords(const plugin::Stream& stream) : stream_(stream), written_(room_for(tile_size)) {}

  // Codes that the encoder leaves out are zeros, as far as it has values.
  void* room(u32 values) {
    std::memset(written_.data(), 0, std::max(values, used_) * stream_.bytes);
    return written_.data();
  }

  // Takes so many codes from the room, and returns where they then lie.
  const void* keep(u32 count) {
    used_ = count;
    switch (stream_.bytes) {
      case 1:
        return stream_.is_signed ? append<std::int8_t>(narrow_) : append<u8>(narrow_);
      case 2:
        return stream_.is_signed ? append<std::int16_t>(narrow_) : append<u16>(narrow_);
      case 4:
        return append<u32>(narrow_);
      default:
        return append<u64>(wide_);
    }
  }

  void pad() { stream_.bytes == sizeof(u64) ? wide_.push_back(0) : narrow_.push_back(0); }

  Plan encode(u32 slot, std::span<const u32> starts, ChildEncoder& children) const {
    if (stream_.bytes == sizeof(u64))
      return children.encode(slot, Numbers<u64>{wide_, starts, stream_.is_float});
    return children.encode(slot, Numbers<u32>{narrow_, starts, stream_.is_float});
  }

 private:
  // A spare word follows, since a decoder that fails reads the first even if there is none.
  template <class Code, class Word>
  const void* append(Array<Word>& words) {
    words.push_back(0);
    words.extend(used_);
    Word* out = words.data() + words.size() - used_ - 1;
    for (u32 i = 0; i < used_; ++i) out[i] = static_cast<Word>(+load_at<Code>(bytes(), i));
    words.resize(words.size() - 1);
    return out;
  }

  const u8* bytes() const { return reinterpret_cast<const u8*>(written_.data()); }

  const plugin::Stream& stream_;
  std::vector<u64> written_;
  u32 used_ = 0;
  Array<u32> narrow_;
  Array<u64> wide_;
};

template <class Value>
class TileEncoder {
 public:
  explicit TileEncoder(const Loaded& loaded)
      : loaded_(loaded),
        chunk_values_(loaded.form == plugin::Form::chunks ? serial_chunk_values : tile_size) {
    for (u32 stream = 0; stream < loaded.stream_count; ++stream)
      streams_.emplace_back(loaded.streams[stream]);
  }

  void add(std::span<const Value> tile) {
    u32 codes = 0;
    for (u32 first = 0; first < tile_size; first += chunk_values_) {
      u64* settings = settings_.extend(loaded_.setting_count);
      std::fill_n(settings, loaded_.setting_count, 0);
      if (first < tile.size())
        codes += add_chunk(tile.subspan(first, std::min<u64>(chunk_values_, tile.size() - first)), settings);
      ends_.push_back(codes);
    }
    if (codes == 0 && !tile.empty()) {
      for (StreamWords& stream : streams_) stream.pad();
      codes = 1;
    }
    if (u64{starts_.back()} + codes > max_count) refuse("makes more codes than a row group can hold");
    starts_.push_back(starts_.back() + codes);
  }

  // `tiles` is as in Numbers::starts.
  Plan finish(std::span<const u32> tiles, ChildEncoder& children) {
    Plan plan{.parameters = {chunk_values_, loaded_.fingerprint}};
    plan.parameters.insert(plan.parameters.end(), loaded_.name_words.begin(), loaded_.name_words.end());
    plan.buffers.emplace_back(loaded_.counts_codes ? to_bytes(starts_) : Bytes());
    plan.buffers.emplace_back(loaded_.counts_codes ? to_bytes(ends_) : Bytes());
    plan.buffers.emplace_back(to_bytes(settings_));
    if (loaded_.tiling() == Child::groups) tiles = starts_;
    if (loaded_.tiling() == Child::table) tiles = {};
    for (u32 slot = 0; slot < streams_.size(); ++slot)
      plan.children.push_back(streams_[slot].encode(slot, tiles, children));
    return plan;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw Misfit(ErrorCode::invalid_argument, fmt::format("the plug-in '{}' {}", loaded_.name, cause));
  }

 private:
  u32 add_chunk(std::span<const Value> values, u64* settings) {
    const u32 count = values.size();
    auto* const words = reinterpret_cast<unsigned long long*>(settings);
    std::array<void*, plugin::most_streams> rooms{};
    for (u32 slot = 0; slot < streams_.size(); ++slot) rooms[slot] = streams_[slot].room(count);
    const u64 codes = loaded_.encode(values.data(), count, rooms.data(), words);
    if (codes > room_for(count)) refuse("declines these values");
    if (codes > count && streams_.size() > 1)
      refuse("makes more codes than values, which only one stream can");

    TileArray<Value> back;
    plugin::Chunk chunk{
        .values = back.data(), .count = count, .code_count = static_cast<u32>(codes), .settings = words};
    for (u32 slot = 0; slot < streams_.size(); ++slot) chunk.codes[slot] = streams_[slot].keep(codes);
    if (!loaded_.decode_chunk(chunk_values_, chunk))
      refuse("cannot decode what it encoded: its decoder leaves a buffer, or does not end");
    const auto [given, got] = std::mismatch(values.begin(), values.end(), back.begin());
    if (given != values.end())
      refuse(fmt::format("is not exact for these values: {:#x} came back as {:#x}", *given, *got));
    return codes;
  }

  const Loaded& loaded_;
  const u32 chunk_values_;
  std::vector<StreamWords> streams_;
  Array<u32> starts_{1, 0};
  Array<u16> ends_;
  Array<u64> settings_;
};

template <class Value, class T>
Plan encode_as(const Loaded& loaded, const Numbers<T>& input, ChildEncoder& children) {
  TileEncoder<Value> encoder(loaded);
  if (sizeof(T) > sizeof(Value)) encoder.refuse("takes values of 32 bits, and these have more");
  for (u32 index = 0; index < input.tiles(); ++index) {
    TileArray<Value> values;
    encoder.add({values.begin(), std::ranges::copy(input.tile(index), values.begin()).out});
  }
  return encoder.finish(input.starts, children);
}

}  // namespace

template <class T>
Plan encode(const Loaded& loaded, const Numbers<T>& input, ChildEncoder& children) {
  return loaded.value_bytes == sizeof(u32) ? encode_as<u32>(loaded, input, children)
                                           : encode_as<u64>(loaded, input, children);
}

template Plan encode(const Loaded&, const Numbers<u32>&, ChildEncoder&);
template Plan encode(const Loaded&, const Numbers<u64>&, ChildEncoder&);

}  // namespace zipflow::detail::plugins
