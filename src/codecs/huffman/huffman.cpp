#include "codecs/huffman/huffman.hpp"

#include <numeric>

#include "base/error.hpp"

namespace zipflow::detail::huffman {
namespace {

constexpr u32 least_bits = 12;
constexpr u32 width_bits = 4;
constexpr u32 header_bits = least_bits + width_bits;
constexpr u32 max_words = divide_up(header_bits + max_lanes * least_bits + max_symbols * max_length, 32);
// How far a damaged lane can read past the end of its stream.
constexpr u32 overrun_words = max_lane_symbols * max_length / 32 + 2;
constexpr u32 length_mask = 31;

// Optimal lengths of at most `longest` for weights in rising order, by package-merge.
std::vector<u32> limited_lengths(const std::vector<u64>& weights, u32 longest) {
  // An item is twice its weight, and one more for a package of two items of the level below.
  std::vector<u64> leaves(weights.size());
  std::ranges::transform(weights, leaves.begin(), [](u64 weight) { return 2 * weight; });
  std::vector<std::vector<u64>> levels{leaves};
  while (levels.size() < longest) {
    const std::vector<u64>& below = levels.back();
    std::vector<u64> packages(below.size() / 2);
    for (std::size_t i = 0; i < packages.size(); ++i)
      packages[i] = (below[2 * i] / 2 + below[2 * i + 1] / 2) * 2 + 1;
    std::vector<u64> items(leaves.size() + packages.size());
    std::ranges::merge(leaves, packages, items.begin());
    levels.push_back(std::move(items));
  }
  std::vector<u32> lengths(weights.size());
  for (std::size_t taken = 2 * weights.size() - 2; taken > 0; levels.pop_back()) {
    const std::size_t packages =
        std::ranges::count_if(std::span(levels.back()).first(taken), [](u64 item) { return item % 2 != 0; });
    for (std::size_t leaf = 0; leaf < taken - packages; ++leaf) ++lengths[leaf];
    taken = 2 * packages;
  }
  return lengths;
}

// Symbols that share a prefix, and are told apart by a fixed number of bits after it.
struct Bucket {
  u64 count;
  std::span<const u32> symbols;
  u32 suffix_bits;
};

// A bucket doubles until it is worth about a nine-bit prefix, which leaves prefixes enough for all.
std::vector<Bucket> fill_buckets(std::span<const u32> counts, std::span<const u32> symbols) {
  const u64 enough = divide_up(std::accumulate(counts.begin(), counts.end(), u64{0}), 724);
  std::vector<Bucket> buckets;
  while (!symbols.empty()) {
    u64 count = counts[symbols[0]];
    u32 bits = 0;
    std::size_t size = 1;
    for (; count < enough && size < symbols.size() && bits < max_length - prefix_bits; ++bits) {
      for (const std::size_t end = std::min(2 * size, symbols.size()); size < end; ++size)
        count += counts[symbols[size]];
    }
    buckets.push_back({count, symbols.first(size), bits});
    symbols = symbols.subspan(size);
  }
  std::ranges::stable_sort(buckets, {}, &Bucket::count);
  return buckets;
}

// Where the codes of each length start.
struct Layout {
  std::array<u32, max_length + 2> first_prefix{};
  std::array<u32, max_length + 2> first_rank{};

  explicit Layout(const Code& code) {
    constexpr const char* cause = "a table of code lengths is not a prefix code";
    std::array<u32, max_length + 1> counts{};
    u64 space = 0;
    for (const u32 weight : code.weights) {
      if (weight == 0) continue;
      require_intact(weight <= code.longest + 1, cause);
      ++counts[code.longest + 1 - weight];
      space += u64{1} << (weight - 1);
    }
    for (u32 length = 0; length <= max_length; ++length) {
      first_prefix[length + 1] = first_prefix[length] + divide_up(counts[length] << prefix_bits, 1 << length);
      first_rank[length + 1] = first_rank[length] + counts[length];
    }
    require_intact(space == code.space && space != 0 && first_prefix.back() <= prefix_count, cause);
  }

  u32 first_code(u32 length) const { return first_prefix[length] << length >> prefix_bits; }
};

// Highest bit first. Each step stores a word and advances only if it is full, so it has no branch.
class WordWriter {
 public:
  explicit WordWriter(u32* out) : out_(out) {}

  // The field is in the highest bits.
  void push_high(u32 field, u32 width) {
    pending_ |= u64{field} << (32 - filled_);
    *out_ = pending_ >> 32;
    filled_ += width;
    out_ += filled_ / 32;
    pending_ <<= filled_ & 32;
    filled_ %= 32;
  }
  void push(u32 field, u32 width) { push_high(u64{field} << (32 - width), width); }

  u32* finish() {
    *out_ = pending_ >> 32;
    return out_ + (filled_ != 0 ? 1 : 0);
  }

 private:
  u32* out_;
  u64 pending_ = 0;
  u32 filled_ = 0;
};

// At least 57 bits from `position` on, in the highest. The words have been made big-endian.
u64 window_at(const u8* bytes, u32 position) {
  return __builtin_bswap64(load_at<u64>(bytes + position / 8)) << position % 8;
}

u32 field_at(const u8* bytes, u32 position, u32 width) {
  return window_at(bytes, position) >> 32 << width >> 32;
}

constexpr auto big_endian = [](u32 word) { return __builtin_bswap32(word); };

// In bits, from a stream's header. The last lane's end follows.
std::array<u32, max_lanes + 1> lane_starts(const u8* bytes, u32 lanes) {
  const u32 least = field_at(bytes, 0, least_bits);
  const u32 width = field_at(bytes, least_bits, width_bits);
  std::array<u32, max_lanes + 1> starts{header_bits + lanes * width};
  for (u32 lane = 0; lane < lanes; ++lane)
    starts[lane + 1] = starts[lane] + least + field_at(bytes, header_bits + lane * width, width);
  return starts;
}

}  // namespace

Code make_code(std::span<const u32> counts) {
  const std::vector<u32> symbols = commonest_first(counts);
  const std::vector<Bucket> buckets = fill_buckets(counts, symbols);
  std::vector<u64> bucket_counts(buckets.size());
  std::ranges::transform(buckets, bucket_counts.begin(), &Bucket::count);
  std::vector<u32> lengths = limited_lengths(bucket_counts, prefix_bits);

  Code code{Weights(counts.size())};
  for (std::size_t i = 0; i < buckets.size(); ++i)
    code.longest = std::max(code.longest, lengths[i] += buckets[i].suffix_bits);
  for (std::size_t i = 0; i < buckets.size(); ++i) {
    for (const u32 symbol : buckets[i].symbols) code.weights[symbol] = code.longest + 1 - lengths[i];
    code.space += buckets[i].symbols.size() << (code.longest - lengths[i]);
  }
  return code;
}

Weights complete_weights(std::span<const u32> counts, u32 longest) {
  std::vector<u32> symbols = commonest_first(counts);
  std::ranges::reverse(symbols);
  std::vector<u64> rising(symbols.size());
  std::ranges::transform(symbols, rising.begin(), [&](u32 symbol) { return counts[symbol]; });
  const std::vector<u32> lengths = limited_lengths(rising, longest);
  Weights weights(counts.size());
  for (std::size_t i = 0; i < symbols.size(); ++i) weights[symbols[i]] = longest + 1 - lengths[i];
  return weights;
}

u32 stream_words(std::span<const u32> words, u32 lanes) {
  // It has room for the widest header, and for a window at its end.
  std::array<u32, divide_up(header_bits + (max_lanes << width_bits), 32) + 2> header{};
  std::ranges::transform(words.first(std::min(words.size(), header.size())), header.begin(), big_endian);
  return divide_up(lane_starts(reinterpret_cast<const u8*>(header.data()), lanes)[lanes], 32);
}

Encoder::Encoder(const Code& code) : codes_(code.weights.size()) {
  const Layout layout(code);
  std::array<u32, max_length + 1> seen{};
  for (u32 symbol = 0; symbol < codes_.size(); ++symbol) {
    if (code.weights[symbol] == 0) continue;
    const u32 length = code.longest + 1 - code.weights[symbol];
    codes_[symbol] = u64{layout.first_code(length) + seen[length]++} << (32 - length) | length;
  }
}

void Encoder::encode(std::span<const u16> symbols, u32 lanes, Array<u32>& words) const {
  std::array<u32, max_symbols> codes;
  std::array<u32, max_lanes> lane_bits{};
  u32 count = 0;
  for (u32 lane = 0; lane < lanes; ++lane) {
    u32 bits = 0;
    for (std::size_t i = lane; i < symbols.size(); i += lanes)
      bits += (codes[count++] = codes_[symbols[i]]) & length_mask;
    lane_bits[lane] = bits;
  }
  const auto [least, most] = std::ranges::minmax(std::span(lane_bits).first(lanes));
  const u32 width = std::bit_width(most - least);

  WordWriter writer(words.extend(max_words + 1));
  writer.push(least, least_bits);
  writer.push(width, width_bits);
  for (u32 lane = 0; lane < lanes; ++lane) writer.push(lane_bits[lane] - least, width);
  for (u32 i = 0; i < count; ++i) writer.push_high(codes[i] & ~length_mask, codes[i] & length_mask);
  words.resize(writer.finish() - words.data());
}

// A prefix that no code has takes no bits, so its lane falls short. The last prefix may have unused ranks.
Decoder::Decoder(const Code& code) : by_rank_(code.weights.size() + prefix_count) {
  Layout layout(code);
  for (u32 length = 0; length <= max_length; ++length) {
    std::fill(
        prefixes_.begin() + layout.first_prefix[length], prefixes_.begin() + layout.first_prefix[length + 1],
        Prefix{static_cast<u16>(length),
               static_cast<u16>(layout.first_rank[length] - layout.first_code(length)), (1U << length) - 1});
  }
  for (u32 symbol = 0; symbol < code.weights.size(); ++symbol) {
    if (code.weights[symbol] != 0)
      by_rank_[layout.first_rank[code.longest + 1 - code.weights[symbol]]++] = symbol;
  }
}

// A code waits for the one before it, so several lanes go together, and a window serves several codes.
template <u32 Together, u32 Batch>
void Decoder::decode_lanes(const u8* bytes, u32* positions, u32 lanes, u32 batches, u32* symbols) const {
  const u16* by_rank = by_rank_.data();
  std::array<u32, Together> at;
  std::copy_n(positions, Together, at.begin());
  for (; batches > 0; --batches, symbols += Batch * lanes) {
#pragma GCC unroll 8
    for (u32 k = 0; k < Together; ++k) {
      u64 window = window_at(bytes, at[k]);
#pragma GCC unroll 8
      for (u32 step = 0; step < Batch; ++step) {
        const Prefix& prefix = prefixes_[window >> (64 - prefix_bits)];
        window = std::rotl(window, prefix.length);
        symbols[std::size_t{step} * lanes + k] =
            by_rank[static_cast<u16>((window & prefix.mask) + prefix.rank_offset)];
        at[k] += prefix.length;
      }
    }
  }
  std::ranges::copy(at, positions);
}

void Decoder::decode(std::span<const u32> stream, u32 lanes, std::span<u32> symbols) const {
  constexpr const char* cause = "Huffman codes do not fill their stream";
  require_intact(stream.size() <= max_words, cause);
  std::array<u32, max_words + overrun_words> words;
  std::fill_n(std::ranges::transform(stream, words.begin(), big_endian).out, overrun_words, 0);
  const auto* bytes = reinterpret_cast<const u8*>(words.data());

  const std::array starts = lane_starts(bytes, lanes);
  require_intact(divide_up(starts[lanes], 32) == stream.size(), cause);

  constexpr u32 together = 4;
  constexpr u32 batch = 2;
  std::array positions = starts;
  const u32 batches = symbols.size() / lanes / batch;
  u32 lane = 0;
  for (; lane + together <= lanes; lane += together)
    decode_lanes<together, batch>(bytes, &positions[lane], lanes, batches, &symbols[lane]);
  for (; lane < lanes; ++lane)
    decode_lanes<1, batch>(bytes, &positions[lane], lanes, batches, &symbols[lane]);
  for (u32 i = batches * batch * lanes; i < symbols.size(); ++i)
    decode_lanes<1, 1>(bytes, &positions[i % lanes], lanes, 1, &symbols[i]);
  require_intact(std::equal(positions.begin(), positions.begin() + lanes, starts.begin() + 1), cause);
}

}  // namespace zipflow::detail::huffman
