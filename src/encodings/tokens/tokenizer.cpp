// An Aho-Corasick automaton finds the tokens that end at each position, and the cheapest cut is a shortest
// path through them. The automaton is a double array: the child of a node by a symbol is at the node's base
// plus that symbol. Text is unpredictable, so neither pass branches on it, and several stretches are matched
// together to hide the loads.
#include "encodings/tokens/tokenizer.hpp"

#include <numeric>

namespace zipflow::detail {
namespace {

constexpr std::size_t block_symbols = 16000;
constexpr std::size_t stretches = 4;

// A node is one word, so that it stays in a register. Its `fallback` is the node of its longest proper suffix,
// and `token` the longest token that it ends with.
struct Node {
  static constexpr u32 most = 1 << 19;
  static constexpr u64 vacant = 1023;

  static u64 make(u32 symbol, u32 token, u32 fallback) { return symbol | token << 10 | u64{fallback} << 25; }
  static u64 with_base(u64 node, u32 base) { return node | u64{base} << 45; }
  static u32 symbol(u64 node) { return node & vacant; }
  static u32 token(u64 node) { return node >> 10 & (most_tokens - 1); }
  static u32 fallback(u64 node) { return node >> 25 & (most - 1); }
  static u32 base(u64 node) { return node >> 45; }
};

// A token as an edge of the path. Prices are the high bits, so sums of these compare as their prices do.
struct Edge {
  static constexpr u32 price_shift = 10;
  static constexpr u32 price_mask = ~u32{0} << price_shift;
  static constexpr u32 next_choice = 1 << 8;
  static constexpr float units_per_bit = 8;
  static constexpr float highest_price = 255;
  static_assert(block_symbols * highest_price < price_mask >> price_shift);

  static u32 make(float bits, u32 length) {
    return static_cast<u32>(std::clamp(bits * units_per_bit + 0.5F, 1.0F, highest_price)) << price_shift | length;
  }
  static u32 length(u32 edge) { return static_cast<u8>(edge); }
  static u32 choice(u32 edge) { return (edge & ~price_mask) / next_choice; }
  static float bits(u32 edge) { return static_cast<float>(edge >> price_shift) / units_per_bit; }
};

// `path` holds the price of the text up to each position, and points at the one to be reached.
u32 cheapest_edge(const u32* path, std::span<const u32> edges) {
  u32 best = ~u32{0};
  for (const u32 edge : edges) best = std::min(best, *(path - Edge::length(edge)) + edge);
  return best;
}

// No two nodes with children share a base, so a child's symbol proves its parent. Leaves have base 0, which has
// none. Nodes are made by depth, so those that a new one falls back on are complete.
class AutomatonBuilder {
 public:
  explicit AutomatonBuilder(const TokenList& tokens) : tokens_(tokens), order_(tokens.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    nodes[root] = Node::vacant;
    std::vector<Branch> level{{root, order_}};
    for (u32 depth = 0; !level.empty(); ++depth) {
      for (const Branch& branch : std::exchange(level, {})) grow(branch, depth, level);
    }
  }

  static constexpr u32 root = 0;
  std::vector<u64> nodes = std::vector<u64>(symbol_count, Node::vacant);
  // Each token with the longest other that it ends with, or else itself. Shorter ones come first.
  std::vector<std::pair<u16, u16>> suffixes;

 private:
  // A node, and the longer tokens that begin with its text.
  struct Branch {
    u32 node;
    std::span<u32> tokens;
  };

  // While a branch grows, each of its tokens has above its number the next symbol and whether more follow.
  static u32 symbol_of(u32 entry) { return entry >> 17; }
  static bool continues(u32 entry) { return (entry >> 16 & 1) != 0; }

  void grow(Branch branch, u32 depth, std::vector<Branch>& deeper) {
    for (u32& entry : branch.tokens) {
      const Text text = tokens_.text(static_cast<u16>(entry));
      entry = static_cast<u16>(entry) | (text.size() > depth + 1 ? 1 << 16 : 0) | text[depth] << 17;
    }
    if (branch.tokens.size() > 1) std::ranges::sort(branch.tokens);
    const u32 base = claim(branch.tokens);
    if (base + symbol_count > Node::most) return;  // those tokens are then never found, which is harmless
    nodes[branch.node] = Node::with_base(nodes[branch.node], base);

    for (auto first = branch.tokens.begin(); first != branch.tokens.end();) {
      const u32 symbol = symbol_of(*first);
      const auto last =
          std::find_if(first, branch.tokens.end(), [&](u32 entry) { return symbol_of(entry) != symbol; });
      const u32 fallback = depth == 0 ? root : follow(Node::fallback(nodes[branch.node]), symbol);
      u32 token = Node::token(nodes[fallback]);
      if (!continues(*first)) {
        const u16 own = *first++;
        suffixes.emplace_back(own, depth == 0 ? own : token);
        token = own;
      }
      nodes[base + symbol] = Node::make(symbol, token, fallback);
      if (first != last) deeper.push_back({base + symbol, {first, last}});
      first = last;
    }
  }

  u32 follow(u32 node, u32 symbol) const {
    while (Node::symbol(nodes[Node::base(nodes[node]) + symbol]) != symbol) node = Node::fallback(nodes[node]);
    return Node::base(nodes[node]) + symbol;
  }

  // Gaps far behind the newest base are given up, which keeps the search short and the array nearly full.
  u32 claim(std::span<const u32> entries) {
    constexpr u32 look_back = 8;
    for (u32 base = std::max(newest_base_, look_back + 1) - look_back;; ++base) {
      if (base + symbol_count > nodes.size()) {
        nodes.resize(base + 4 * symbol_count, Node::vacant);
        taken_bases_.resize(nodes.size());
      }
      const auto is_vacant = [&](u32 entry) { return nodes[base + symbol_of(entry)] == Node::vacant; };
      if (taken_bases_[base] != 0 || !std::ranges::all_of(entries, is_vacant)) continue;
      taken_bases_[base] = 1;
      newest_base_ = std::max(newest_base_, base);
      return base;
    }
  }

  const TokenList& tokens_;
  std::vector<u32> order_;
  std::vector<u8> taken_bases_;
  u32 newest_base_ = 0;
};

struct Cursor {
  std::size_t position;
  u64 node;

  // Takes a symbol, or else falls back.
  void step(const u64* nodes, const Symbol* text, u16* longest) {
    const u64 child = nodes[Node::base(node) + text[position]];
    const u64 fallback = nodes[Node::fallback(node)];
    const u64 taken = Node::symbol(child) == text[position] ? 1 : 0;
    longest[position] = Node::token(child);
    position += taken;
    node = fallback ^ (-taken & (fallback ^ child));
  }
};

}  // namespace

Tokenizer::Tokenizer(const TokenList& tokens) : edges_(tokens.size()), suffixes_(tokens.size()) {
  AutomatonBuilder builder(tokens);
  nodes_ = std::move(builder.nodes);
  for (const auto& [token, suffix] : builder.suffixes) {
    edges_[token][0] = Edge::make(tokens.bits(token), tokens.text(token).size());
    suffixes_[token][0] = token;
    for (u32 choice = 1; choice < choices; ++choice) {
      edges_[token][choice] = edges_[suffix][choice - 1] + Edge::next_choice;
      suffixes_[token][choice] = suffixes_[suffix][choice - 1];
    }
  }
}

void Tokenizer::match(Text text, u16* longest) const {
  const u64* nodes = nodes_.data();
  const Symbol* symbols = text.data();
  // A stretch starts early, so that it knows what came before. The one before it then overwrites that part.
  constexpr std::size_t lead = 32;
  const std::size_t size = text.size() / stretches;
  std::array<Cursor, stretches> cursors;
  std::array<std::size_t, stretches> ends;
  for (std::size_t k = 0; k < stretches; ++k) {
    cursors[k] = {k * size - std::min(k * size, lead), nodes[AutomatonBuilder::root]};
    ends[k] = k + 1 < stretches ? (k + 1) * size : text.size();
  }
  // A step takes at most one symbol, so this many are safe for all.
  for (std::size_t steps = 1; steps > 0;) {
    steps = text.size();
    for (std::size_t k = 0; k < stretches; ++k) steps = std::min(steps, ends[k] - cursors[k].position);
    auto [first, second, third, fourth] = cursors;
    for (std::size_t left = steps; left > 0; --left) {
      first.step(nodes, symbols, longest);
      second.step(nodes, symbols, longest);
      third.step(nodes, symbols, longest);
      fourth.step(nodes, symbols, longest);
    }
    cursors = {first, second, third, fourth};
  }
  for (std::size_t k = stretches; k-- > 0;) {
    for (Cursor cursor = cursors[k]; cursor.position < ends[k];) cursor.step(nodes, symbols, longest);
  }
}

void Tokenizer::cut_block(Text text, Array<u32>& tokens) const {
  std::array<u16, block_symbols> longest;
  match(text, longest.data());

  std::array<u32, block_symbols + 1> path;
  std::array<u16, block_symbols> taken;
  path[0] = 0;
  const Edges* edges = edges_.data();
  for (std::size_t i = 0; i < text.size(); ++i) {
    const u32 best = cheapest_edge(&path[i + 1], edges[longest[i]]);
    path[i + 1] = best & Edge::price_mask;
    taken[i] = best;
  }

  u32* const last = path.data() + text.size();
  u32* first = last;
  for (std::size_t end = text.size(); end > 0; end -= Edge::length(taken[end - 1])) {
    *--first = suffixes_[longest[end - 1]][Edge::choice(taken[end - 1])];
  }
  tokens.append({first, last});
}

void Tokenizer::cut(Text text, Array<u32>& tokens) const {
  while (!text.empty()) {
    // Tokens end with a block, which costs nothing where a row ends too.
    Text block = text.substr(0, block_symbols);
    if (block.size() < text.size()) {
      const std::size_t half = block.size() / 2;
      const std::size_t end = block.substr(half).rfind(row_end);
      if (end != Text::npos) block = block.substr(0, half + end + 1);
    }
    cut_block(block, tokens);
    text.remove_prefix(block.size());
  }
}

u64 Tokenizer::memory_bytes() const {
  return nodes_.size() * sizeof(u64) + edges_.size() * (sizeof(Edges) + sizeof(suffixes_[0]));
}

float Tokenizer::bits_in_parts(Text token) const {
  std::array<u32, most_token_symbols + 1> path;
  path[0] = 0;
  u64 node = nodes_[AutomatonBuilder::root];
  for (std::size_t i = 0; i < token.size(); ++i) {
    node = nodes_[Node::base(node) + token[i]];
    if (Node::symbol(node) != token[i]) return 0;
    const std::span<const u32> edges = edges_[Node::token(node)];
    path[i + 1] = cheapest_edge(&path[i + 1], edges.subspan(i + 1 == token.size() ? 1 : 0)) & Edge::price_mask;
  }
  return Edge::bits(path[token.size()]);
}

}  // namespace zipflow::detail
