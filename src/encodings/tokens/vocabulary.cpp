#include "encodings/tokens/vocabulary.hpp"

#include <numbers>
#include <tuple>

#include "encodings/tables.hpp"
#include "encodings/tokens/histogram.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 most_entries = 65536;
constexpr u64 most_vocabulary_bytes = 16 * mebibyte;

std::vector<u32> uses_of(const TokenList& tokens, std::span<const u32> cut) {
  std::vector<u32> uses(tokens.size());
  for (const u32 token : cut) ++uses[token];
  return uses;
}

// Tokens as they are stored.
class Codebook {
 public:
  // Leaves out the tokens whose weight is 0.
  template <class Weight>
  Codebook(const TokenList& tokens, const Weight& weight) : coded_(tokens.size()) {
    std::array<std::vector<u32>, section_count> sections;
    for (u32 token = 0; token < tokens.size(); ++token) {
      if (weight(token) > 0) sections[section_of(tokens.text(token))].push_back(token);
    }
    numbering_.first_ending = std::max(sections[0].size(), sections[2].size());
    for (u32 section = 0; section < section_count; ++section) {
      // Ties are common, and in this order their lengths and their first bytes pack well.
      std::ranges::sort(sections[section], {}, [&](u32 token) {
        return std::tuple(-static_cast<double>(weight(token)), tokens.text(token).size(), tokens.text(token));
      });
      numbering_.section_starts[section] = entries_.view().count();
      u16 code = section % 2 * numbering_.first_ending;
      for (const u32 token : sections[section]) coded_[token] = {code++, add_entry(tokens.text(token))};
    }
    slot_ = slot_bytes(entries());
  }

  Strings entries() const { return entries_.view(); }
  u64 slot() const { return slot_; }
  u64 memory_bytes() const { return entries_.bytes.size() + coded_.size() * (sizeof(Coded) + sizeof(u32)); }

  CodedText code(Array<u32> cut, Plan vocabulary) const {
    Array<u32> starts(1, 0);
    for (std::size_t first = 0; first < cut.size(); first += tile_size) {
      u32 position = starts.back();
      for (u32& token : std::span(cut).subspan(first, std::min<std::size_t>(tile_size, cut.size() - first))) {
        position += coded_[token].bytes;
        token = coded_[token].code;
      }
      starts.push_back(position);
    }
    return {std::move(cut), std::move(starts), numbering_, slot_, std::move(vocabulary)};
  }

 private:
  struct Coded {
    u16 code;
    u16 bytes;
  };

  u16 add_entry(Text token) {
    std::string bytes;
    for (const Symbol symbol : token.substr(0, byte_count(token)))
      bytes += static_cast<char>(symbol % row_opening);
    entries_.push_back(bytes);
    return bytes.size();
  }

  std::vector<Coded> coded_;
  Numbering numbering_;
  StringList entries_;
  u64 slot_ = 0;
};

// Has every symbol, so it can spell any text.
class SharedVocabulary final : public SharedTable {
 public:
  // A row group cannot know how many follow it.
  static constexpr double expected_reuse = 4;

  SharedVocabulary(const Corpus& corpus, Prices prices)
      : tokens_(learn_tokens(corpus.only(Corpus::Part::training), prices, expected_reuse)),
        tokenizer_(tokens_),
        marks_rows_(corpus.marks_rows),
        codebook_(tokens_, [this](u32 token) { return likelihood(token); }),
        learned_from_(corpus.size()),
        first_fit_(fit_of(corpus.only(Corpus::Part::test))) {}

  u64 memory_bytes() const override { return 2 * codebook_.memory_bytes() + tokenizer_.memory_bytes(); }
  Plan encode(ChildEncoder& children) const override { return children.encode(0, entries()); }
  u64 slot_bytes() const override { return codebook_.slot(); }

  Strings entries() const { return codebook_.entries(); }

  CodedText code(const Corpus& corpus, Plan leaf) const {
    return codebook_.code(corpus.cut(tokenizer_), std::move(leaf));
  }

  // Text has drifted if it is dearer than it was, or if it has narrowed so that other tokens would do better.
  bool suits(const Corpus& corpus) const {
    if (corpus.marks_rows != marks_rows_ || corpus.size() > expected_reuse * learned_from_) return false;
    constexpr double tolerance = 1.06;
    const Fit fit = fit_of(corpus);
    const bool too_short_to_judge = corpus.size() < std::min(test_symbols, learned_from_ / 2);
    return fit.as_priced <= tolerance * first_fit_.as_priced &&
           (too_short_to_judge || tolerance * fit.at_best >= first_fit_.at_best);
  }

  // Learning in a turn holds up every later row group. So in a column that keeps drifting, ever more of them
  // learn for themselves, in parallel, before one tries to share again.
  struct Patience {
    u32 left = 0;
    u32 next = 1;
  };
  Patience patience;

 private:
  static constexpr u64 test_symbols = 64 * kibibyte;

  // Bits a symbol, with the prices that were learned and with those that suit the sample best.
  struct Fit {
    double as_priced = 0;
    double at_best = 0;
  };

  float likelihood(u32 token) const {
    return marks_rows_ || section_of(tokens_.text(token)) == 0 ? std::exp2(-tokens_.bits(token)) : 0;
  }

  Fit fit_of(const Corpus& corpus) const {
    Array<u32> cut;
    const auto symbols = static_cast<double>(corpus.cut_sample(tokenizer_, test_symbols, 0, cut));
    const std::vector<u32> uses = uses_of(tokens_, cut);
    Fit fit;
    for (u32 token = 0; token < uses.size(); ++token) {
      if (uses[token] == 0) continue;
      fit.as_priced += uses[token] / symbols * tokens_.bits(token);
      fit.at_best += uses[token] / symbols * std::log2(static_cast<double>(cut.size()) / uses[token]);
    }
    return fit;
  }

  TokenList tokens_;
  Tokenizer tokenizer_;
  bool marks_rows_;
  Codebook codebook_;
  u64 learned_from_;
  Fit first_fit_;
};

// Null if the chunk should have a vocabulary of its own.
std::shared_ptr<const SharedVocabulary> share(const Corpus& corpus, bool required, Prices prices,
                                              std::shared_ptr<SharedTable>& table, u64 room) {
  const auto present = std::dynamic_pointer_cast<SharedVocabulary>(table);
  if (present && present->suits(corpus)) {
    present->patience = {};
    return present;
  }
  // One that is asked for stays, however badly it suits, once there is no room for another.
  constexpr u64 least_room = mebibyte;
  const bool has_room = room >= std::max(least_room, present ? present->memory_bytes() : 0);
  if (!has_room && (present || !required)) return required ? present : nullptr;
  if (present && !required && present->patience.left > 0) {
    --present->patience.left;
    return nullptr;
  }
  auto fresh = std::make_shared<SharedVocabulary>(corpus, prices);
  if (!required && fresh->memory_bytes() > room) return nullptr;
  if (present) fresh->patience = {present->patience.next, 2 * present->patience.next};
  table = fresh;
  return fresh;
}

// Noise and compressed data use all byte values about equally.
bool looks_random(std::span<const u8> bytes) {
  Histogram values;
  probe(bytes.size(), 8 * kibibyte, [&](u64 index) { values.add(bytes[index]); });
  return values.bits() > 7.9;
}

// At worst, tokens that end rows pay as if a row could end anywhere. They win some of that back, since the
// first and the last words of rows are not like the others.
bool marking_rows_pays(const Strings& rows) {
  constexpr double bits_won_back = 2.5;
  Histogram lengths;
  probe(rows.count(), kibibyte, [&](u64 row) { lengths.add(rows[row].size()); });
  const double mean = static_cast<double>(rows.total()) / static_cast<double>(rows.count());
  return std::log2(std::numbers::e * (mean + 0.5)) - bits_won_back < lengths.bits() &&
         rows.total() + rows.count() <= max_count;
}

}  // namespace

CodedText code_text(const Corpus& corpus, u32 vocabulary_child, ChildEncoder& children) {
  std::shared_ptr<const SharedVocabulary> shared;
  bool is_new = false;
  if (const Sharing sharing = children.sharing(vocabulary_child); sharing != Sharing::forbidden) {
    children.take_turn([&](std::shared_ptr<SharedTable>& table, u64 room) {
      const std::shared_ptr<SharedTable> before = table;
      shared = share(corpus, sharing == Sharing::required, children.prices(), table, room);
      is_new = table != before;
    });
  }
  if (shared) {
    Plan leaf = shared_plan(shared, Kind::strings);
    if (is_new)
      std::tie(leaf.count, leaf.total) = std::pair(shared->entries().count(), shared->entries().total());
    return shared->code(corpus, std::move(leaf));
  }

  const TokenList tokens = learn_tokens(corpus, children.prices(), 1);
  Array<u32> cut = corpus.cut(Tokenizer(tokens));
  const std::vector<u32> uses = uses_of(tokens, cut);
  const Codebook codebook(tokens, [&](u32 token) { return uses[token]; });
  return codebook.code(std::move(cut), children.encode(vocabulary_child, codebook.entries()));
}

std::optional<double> estimate_coded_text(const Corpus& corpus) {
  constexpr u32 least_bytes = 1024;
  const Strings& rows = corpus.rows;
  if (rows.total() < least_bytes || marking_rows_pays(rows) != corpus.marks_rows || looks_random(rows.bytes))
    return std::nullopt;
  return hopeful_text_cost(rows.total(), static_cast<double>(rows.count()));
}

void validate_vocabulary(const Plan& vocabulary, const Plan& codes) {
  require_intact((vocabulary.count > 0 || codes.count == 0) && vocabulary.count <= most_entries &&
                     vocabulary.total <= most_vocabulary_bytes,
                 "a vocabulary is empty or too large");
}

}  // namespace zipflow::detail
