// Each round cuts a fresh sample, larger than the last, with the present tokens. It keeps those that save
// more bits than they take to store, adds the pairs of neighbours and the longer repeats that would, and
// prices each by how often it was seen. The first rounds join nothing across the end of a word: tokens that
// straddle words at random are hard to get rid of, and cost several per cent.
#include "encodings/tokens/learner.hpp"

#include <cmath>
#include <numeric>

#include "base/interner.hpp"

namespace zipflow::detail {
namespace {

constexpr u32 word_rounds = 4;
constexpr u32 joining_rounds = 8;  // one more only drops tokens
// All samples together are about three times the largest, which is this share of the text served.
constexpr double sample_share = 1.0 / 6;
constexpr double sample_growth = 1.8;
constexpr double least_sample = 64 * kibibyte;
constexpr double most_sample = 3 * mebibyte;

constexpr u32 least_repeat = 3;  // in tokens

// Twice as many save little, and miss a GPU's L1 cache more often.
constexpr u32 most_entropy_codes = 8192;
constexpr u32 fixed_code_bits = 12;
// To store a token, and each of its bytes.
constexpr float entry_bits = 10;
constexpr float entry_byte_bits = 5;
// What a pair seems to save in a sample of noise.
constexpr float chance_bits = 2;
// Picoseconds to look a code up and place its token.
constexpr double token_time = 4;
// What an entropy coder adds to a code, in bits and in picoseconds, and about what it saves.
constexpr double coder_bits = 0.1;
constexpr double coder_time = 5;
constexpr double coder_saved_bits = 2;

// A GPU gives every token the room of the longest, so each of these lengths slows every byte by some
// picoseconds.
struct LengthLimit {
  u32 bytes;
  double byte_time;
};
constexpr LengthLimit length_limits[] = {
    {16, 0}, {20, 0.05}, {24, 0.08}, {32, 0.14}, {most_token_symbols - 1, 1.5}};
// Candidates overlap, so each step to a longer limit seems to save about this much a byte when it saves
// nothing.
constexpr double limit_doubt_bits = 0.02;

// Calls visit(first, second, count) for each pair of neighbours that repeats. Sorting by the first token
// keeps the counts in a small array, where a hash table of pairs would miss the cache.
template <class Visit>
void count_pairs(std::span<const u32> cut, const std::vector<u32>& uses, const Visit& visit) {
  std::vector<u32> starts(uses.size());
  std::exclusive_scan(uses.begin(), uses.end(), starts.begin(), 0U);
  std::vector<u32> ends = starts;
  Array<u16> seconds(cut.size());
  for (std::size_t i = 1; i < cut.size(); ++i) seconds[ends[cut[i - 1]]++] = cut[i];

  std::vector<u32> counts(uses.size());
  Array<u16> repeated(uses.size() + 1);
  for (u32 first = 0; first < uses.size(); ++first) {
    const std::span<const u16> followers(seconds.data() + starts[first], seconds.data() + ends[first]);
    std::size_t found = 0;
    for (const u16 second : followers) {
      repeated[found] = second;
      found += ++counts[second] == 2 ? 1 : 0;
    }
    for (std::size_t k = 0; k < found; ++k) visit(first, repeated[k], counts[repeated[k]]);
    for (const u16 second : followers) counts[second] = 0;
  }
}

// Calls take(run) for runs of tokens that have come before. It returns how many of them to pass, at least
// one.
template <class Take>
void find_repeats(std::span<const u32> cut, const Take& take) {
  const u32 table_bits = std::bit_width(cut.size() | 1);
  Array<u32> last_seen(std::size_t{1} << table_bits, 0);
  for (std::size_t i = 0, passed = 1; i + least_repeat <= cut.size(); ++i) {
    u64 hash = 0;
    for (u32 k = 0; k < least_repeat; ++k) hash = (hash + cut[i + k]) * golden_ratio;
    const u32 earlier = std::exchange(last_seen[hash >> (64 - table_bits)], i);
    if (i < passed) continue;
    const std::span<const u32> ahead =
        cut.subspan(i, std::min<std::size_t>(cut.size() - i, most_token_symbols));
    const std::size_t length = std::ranges::mismatch(ahead, cut.subspan(earlier)).in1 - ahead.begin();
    if (length >= least_repeat) passed = i + take(ahead.first(length));
  }
}

float stored_bits(std::size_t length) { return entry_bits + entry_byte_bits * static_cast<float>(length); }

bool is_letter(Symbol symbol) {
  const u32 byte = symbol % row_opening;
  return byte >= 128 || byte - '0' < 10 || (byte | 32) - 'a' < 26;
}

// A token, or two joined.
struct Candidate {
  float saved_bits;
  u32 count;
  Text first;
  Text second;

  Text last() const { return second.empty() ? first : second; }
  u32 section() const { return (opens_row(first) ? 2 : 0) + (ends_row(last()) ? 1 : 0); }

  // As `slot_bytes` counts.
  u32 slot() const {
    const u32 bytes = first.size() + second.size() - (ends_row(last()) ? 1 : 0);
    const Symbol last_byte = bytes > first.size() ? second[bytes - first.size() - 1] : first[bytes - 1];
    return bytes + (last_byte % row_opening < 32 ? 1 : 0);
  }

  // Should two ever collide, one token is lost and nothing else.
  u64 hash() const {
    u64 sum = 0;
    for (const Text part : {first, second}) {
      for (const Symbol symbol : part) sum = (sum + symbol + 1) * golden_ratio;
    }
    return sum;
  }
};

class Learner {
 public:
  Learner(const Corpus& corpus, Prices prices, double reuse)
      : corpus_(corpus),
        served_symbols_(reuse * static_cast<double>(corpus.size())),
        bits_per_picosecond_(8 * prices.bytes_per_picosecond),
        entropy_coded_(bits_per_picosecond_ * coder_time < coder_saved_bits),
        code_bits_(bits_per_picosecond_ * token_time +
                   (entropy_coded_ ? coder_bits + bits_per_picosecond_ * coder_time : fixed_code_bits)) {
    for (Symbol symbol = 0; symbol < symbol_count; ++symbol) tokens.add({&symbol, 1}, {}, 1);
  }

  // Proposes those that earn their place.
  void try_tokens(u32 round, u64 sample_symbols) {
    const Tokenizer tokenizer(tokens);
    cut_.resize(0);
    sampled_ = corpus_.cut_sample(tokenizer, sample_symbols, round, cut_);
    scale_ = served_symbols_ / static_cast<double>(sampled_);
    count_uses();
    candidates_.clear();
    for (u32 token = symbol_count; token < tokens.size(); ++token) {
      if (uses_[token] == 0) continue;
      const Text text = tokens.text(token);
      const auto uses = static_cast<float>(uses_[token]);
      propose(uses * (tokenizer.bits_in_parts(text, bits_) - bits_[token]), uses_[token], text, {});
    }
  }

  void propose_pairs(bool across_words) {
    count_pairs(cut_, uses_, [&](u32 first, u32 second, u32 count) {
      const Text left = tokens.text(first);
      const Text right = tokens.text(second);
      const bool ends_word = is_letter(left.back()) && !is_letter(right.front());
      if (may_join(left, right) && (across_words || !ends_word)) propose_pair(first, second, count);
    });
  }

  // Pairs alone would take many rounds, and many codes on the way, to make a long phrase.
  void propose_repeats() {
    repeats_.resize(0);
    repeats_.reserve(sampled_);  // candidates point into it
    Interner<std::string_view> distinct;
    std::vector<Candidate> found;
    find_repeats(cut_, [&](std::span<const u32> run) {
      const std::size_t start = repeats_.size();
      float bits = 0;
      u32 taken = 0;
      for (; taken < run.size(); ++taken) {
        const Text token = tokens.text(run[taken]);
        if (taken > 0 && !may_join({&repeats_[start], repeats_.size() - start}, token)) break;
        repeats_.append(token);
        bits += bits_[run[taken]];
      }
      if (taken < least_repeat) return taken;
      const Text text(&repeats_[start], repeats_.size() - start);
      const u32 index =
          distinct.intern({reinterpret_cast<const char*>(text.data()), text.size() * sizeof(Symbol)});
      if (index == found.size()) found.push_back({bits, 1, text});
      ++found[index].count;
      return taken;
    });
    for (const auto& [bits, count, text, none] : found) {
      const auto uses = static_cast<float>(count);
      propose((uses - unseen()) * (bits - price(uses)), count, text, none);
    }
  }

  void choose_tokens() {
    std::ranges::stable_sort(candidates_, std::greater(), &Candidate::saved_bits);
    const u32 most_codes = entropy_coded_ ? most_entropy_codes : 1 << fixed_code_bits;
    raise_limit(most_codes);
    tokens = admit(most_codes);
  }

  TokenList tokens;

 private:
  static bool may_join(Text first, Text second) {
    return !ends_row(first) && !opens_row(second) && first.size() + second.size() <= most_token_symbols;
  }

  float price(float count) const {
    return code_bits_ + (entropy_coded_ ? std::log2(std::max(inner_uses_ / count, 1.0F)) : 0);
  }

  // The share of the text that is not in the sample. It will not bear out what repeats there by chance.
  float unseen() const { return 1 - 1 / scale_; }

  void count_uses() {
    uses_.assign(tokens.size(), 0);
    for (const u32 token : cut_) ++uses_[token];
    // Every row has one token that opens it, so what all of those have in common changes no choice.
    u64 inner = 0;
    for (u32 token = 0; token < tokens.size(); ++token)
      inner += opens_row(tokens.text(token)) ? 0 : uses_[token];
    inner_uses_ = std::max(inner, cut_.size() / 2 + 1);
    bits_.clear();
    for (const u32 uses : uses_) {
      const bool is_dropped = uses == 0 && bits_.size() >= symbol_count;
      bits_.push_back(is_dropped ? INFINITY : price(std::max(static_cast<float>(uses), 0.5F)));
    }
  }

  void propose(float saved_in_sample, u32 count, Text first, Text second) {
    const float saved_bits = saved_in_sample * scale_ - stored_bits(first.size() + second.size());
    if (saved_bits > 0) candidates_.push_back({saved_bits, count, first, second});
  }

  void propose_pair(u32 first, u32 second, u32 count) {
    const auto joined = static_cast<float>(count);
    const float saved_each = bits_[first] + bits_[second] - price(joined);
    if (saved_each <= 0) return;
    float saved = (joined - unseen()) * saved_each;
    if (entropy_coded_) {
      // The other uses of a token grow dearer as it grows rarer, and all codes cheaper as they grow fewer. A
      // loss from that is not counted, since it goes once the token's other pairs are joined too.
      const auto change = [](float all, float taken) {
        return taken >= all ? 0 : (all - taken) * std::log2(1 - taken / all);
      };
      const auto change_of = [&](u32 token, float taken) {
        return change(static_cast<float>(uses_[token]), taken);
      };
      const float others = (first == second ? change_of(first, 2 * joined)
                                            : change_of(first, joined) + change_of(second, joined)) -
                           change(inner_uses_, joined);
      saved += std::max(others, 0.0F) - chance_bits * unseen();
    }
    propose(saved, count, tokens.text(first), tokens.text(second));
  }

  void raise_limit(u32 most_codes) {
    const std::span<const Candidate> best(candidates_.data(),
                                          std::min<std::size_t>(candidates_.size(), most_codes));
    const LengthLimit* const present = limit_;
    double most_saved = 0;
    for (const LengthLimit* limit = present + 1; limit != std::end(length_limits); ++limit) {
      const double doubt = limit_doubt_bits * static_cast<double>(limit - present);
      double saved =
          -served_symbols_ * (doubt + (limit->byte_time - present->byte_time) * bits_per_picosecond_);
      for (const Candidate& candidate : best) {
        if (candidate.slot() > present->bytes && candidate.slot() <= limit->bytes)
          saved += candidate.saved_bits;
      }
      if (saved > most_saved) std::tie(most_saved, limit_) = std::pair(saved, limit);
    }
  }

  // Tokens that open a row have the same codes as those that do not.
  TokenList admit(u32 most_codes) const {
    TokenList next;
    std::array<u32, section_count> sizes{};
    for (Symbol symbol = 0; symbol < symbol_count; ++symbol) {
      next.add({&symbol, 1}, {}, bits_[symbol]);
      ++sizes[section_of({&symbol, 1})];
    }
    Interner<u64> distinct;
    for (const Candidate& candidate : candidates_) {
      const u32 section = candidate.section();
      const u32 codes = std::max(sizes[0], sizes[2]) + std::max(sizes[1], sizes[3]);
      if (candidate.slot() > limit_->bytes || (codes >= most_codes && sizes[section] >= sizes[section ^ 2]))
        continue;
      const std::size_t known = distinct.keys().size();
      if (distinct.intern(candidate.hash()) < known) continue;
      next.add(candidate.first, candidate.second, price(static_cast<float>(candidate.count)));
      ++sizes[section];
    }
    return next;
  }

  const Corpus& corpus_;
  double served_symbols_;
  double bits_per_picosecond_;
  bool entropy_coded_;
  float code_bits_;  // that every code costs
  const LengthLimit* limit_ = length_limits;

  // Of the present round.
  u64 sampled_ = 0;
  float scale_ = 1;  // from its sample to all the text served
  float inner_uses_ = 1;
  Array<u32> cut_;
  Array<Symbol> repeats_;
  std::vector<u32> uses_;
  std::vector<float> bits_;
  std::vector<Candidate> candidates_;
};

}  // namespace

TokenList learn_tokens(const Corpus& corpus, Prices prices, double reuse) {
  Learner learner(corpus, prices, reuse);
  if (corpus.size() == 0) return std::move(learner.tokens);
  const auto size = static_cast<double>(corpus.size());
  const double largest = std::min(size, std::clamp(reuse * size * sample_share, least_sample, most_sample));
  for (u32 round = 0; round <= joining_rounds; ++round) {
    const double sample =
        largest / std::pow(sample_growth, joining_rounds - std::min(round + 1, joining_rounds));
    learner.try_tokens(round, std::max<u64>(sample, 4 * kibibyte));
    if (round < joining_rounds) learner.propose_pairs(round >= word_rounds);
    if (round < joining_rounds && round >= word_rounds) learner.propose_repeats();
    learner.choose_tokens();
  }
  return std::move(learner.tokens);
}

}  // namespace zipflow::detail
