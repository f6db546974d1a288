// An Aho-Corasick automaton finds the tokens that end at each position, and the cheapest cut is a shortest
// path through them. The automaton is a double array: the child of a node by a symbol is at the node's base
// plus that symbol. Text is unpredictable, so neither pass branches on it, and several stretches are matched
// together to hide the loads.
#include "encodings/tokens/tokenizer.hpp"

#include <numeric>

namespace zipflow::detail {
namespace {

constexpr std::size_t stretch_symbols = 4500;

// A node is one word, so that it stays in a register. Its `fallback` is the node of its longest proper
// suffix, and `token` the longest token that it ends with.
struct Node {
  static constexpr u32 most = 1 << 19;
  static constexpr u64 vacant = 1023;

  static u64 make(u32 symbol, u32 token, u32 fallback) { return symbol | token << 10 | u64{fallback} << 25; }
  static u64 with_base(u64 node, u32 base) { return node | u64{base} << 45; }
  static u64 acting_as(u64 node, u64 other) { return (node & ((1 << 25) - 1)) | other >> 25 << 25; }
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
  static_assert(stretch_symbols * highest_price < price_mask >> price_shift);

  static u32 make(float bits, u32 length) {
    return static_cast<u32>(std::clamp(bits * units_per_bit + 0.5F, 1.0F, highest_price)) << price_shift |
           length;
  }
  static u32 length(u32 edge) { return static_cast<u8>(edge); }
  static u32 choice(u32 edge) { return (edge & ~price_mask) / next_choice; }
};

// `path` holds the price of the text up to each position, backwards from the one to be reached.
u32 cheapest_edge(const u32* path, const std::array<u32, 4>& edges) {
  // As a loop, this is vectorised and takes twice as long.
  const auto by = [&](u32 choice) { return path[Edge::length(edges[choice])] + edges[choice]; };
  return std::min(std::min(by(0), by(1)), std::min(by(2), by(3)));
}

// No two nodes with children share a base, so a child's symbol proves its parent. Leaves have base 0, which
// has none. Nodes are made by depth, so those that a new one falls back on are complete.
class AutomatonBuilder {
 public:
  explicit AutomatonBuilder(const TokenList& tokens) : tokens_(tokens), order_(tokens.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    nodes[root] = Node::vacant;
    std::vector<Branch> level{{root, order_}};
    for (u32 depth = 0; !level.empty(); ++depth) {
      for (const Branch& branch : std::exchange(level, {})) grow(branch, depth, level);
    }
    // A leaf can only fall back, so it saves a step by acting as the node that it would fall back on.
    for (const u32 leaf : leaves_)
      nodes[leaf] = Node::acting_as(nodes[leaf], nodes[Node::fallback(nodes[leaf])]);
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
      if (first == last) leaves_.push_back(base + symbol);
      first = last;
    }
  }

  u32 follow(u32 node, u32 symbol) const {
    while (Node::symbol(nodes[Node::base(nodes[node]) + symbol]) != symbol)
      node = Node::fallback(nodes[node]);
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
  std::vector<u32> leaves_;
  std::vector<u8> taken_bases_;
  u32 newest_base_ = 0;
};

// Tokens end with a stretch, which costs nothing where a row ends too.
std::size_t stretch_of(Text text, std::size_t most) {
  constexpr std::size_t reach = 256;
  if (text.size() <= most) return text.size();
  const std::size_t end = text.substr(most - reach, reach).rfind(row_end);
  return end == Text::npos ? most : most - reach + end + 1;
}

struct Cursor {
  std::size_t position;
  u64 node;

  // Takes a symbol, or else falls back.
  void step(const u64* nodes, const Symbol* text, u16* longest) {
    const u64 symbol = text[position];
    const u64 child = nodes[Node::base(node) + symbol];
    const u64 fallback = nodes[Node::fallback(node)];
    const u64 taken = Node::symbol(child) == symbol ? 1 : 0;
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

// The stretches lie end to end, and `bounds` has one more entry than there are.
void Tokenizer::match(const Symbol* text, const Bounds& bounds, u16* longest) const {
  const u64* nodes = nodes_.data();
  std::array<Cursor, stretches> cursors;
  for (u32 k = 0; k < stretches; ++k) cursors[k] = {bounds[k], nodes[AutomatonBuilder::root]};
  // A step takes at most one symbol, so this many are safe for all.
  for (std::size_t steps = 1; steps > 0;) {
    steps = bounds.back();
    for (u32 k = 0; k < stretches; ++k) steps = std::min(steps, bounds[k + 1] - cursors[k].position);
    auto [first, second, third, fourth] = cursors;
    for (std::size_t left = steps; left > 0; --left) {
      first.step(nodes, text, longest);
      second.step(nodes, text, longest);
      third.step(nodes, text, longest);
      fourth.step(nodes, text, longest);
    }
    cursors = {first, second, third, fourth};
  }
  for (u32 k = 0; k < stretches; ++k) {
    for (Cursor cursor = cursors[k]; cursor.position < bounds[k + 1];) cursor.step(nodes, text, longest);
  }
}

// Gives each position the last edge of the cheapest path to it.
void Tokenizer::find_paths(const u16* longest, const Bounds& bounds, u16* taken) const {
  std::array<std::array<u32, stretch_symbols + 1>, stretches> paths;
  const Edges* edges = edges_.data();
  const auto extend = [&, starts = bounds](u32 k, std::size_t i) {
    u32* price = &paths[k][stretch_symbols - 1 - i];
    const u32 best = cheapest_edge(price, edges[longest[starts[k] + i]]);
    *price = best & Edge::price_mask;
    taken[starts[k] + i] = best;
  };
  std::size_t shortest = stretch_symbols;
  for (u32 k = 0; k < stretches; ++k) {
    paths[k].back() = 0;
    shortest = std::min(shortest, bounds[k + 1] - bounds[k]);
  }
  for (std::size_t i = 0; i < shortest; ++i) {
    for (u32 k = 0; k < stretches; ++k) extend(k, i);
  }
  for (u32 k = 0; k < stretches; ++k) {
    for (std::size_t i = shortest; i < bounds[k + 1] - bounds[k]; ++i) extend(k, i);
  }
}

void Tokenizer::cut(Text text, Array<u32>& tokens) const {
  std::array<u16, stretches * stretch_symbols> longest;
  std::array<u16, stretches * stretch_symbols> taken;
  while (!text.empty()) {
    const std::size_t size =
        std::clamp<std::size_t>(divide_up(text.size(), stretches), kibibyte, stretch_symbols);
    Bounds bounds{};
    for (u32 k = 0; k < stretches; ++k) bounds[k + 1] = bounds[k] + stretch_of(text.substr(bounds[k]), size);
    match(text.data(), bounds, longest.data());
    find_paths(longest.data(), bounds, taken.data());

    const std::size_t known = tokens.size();
    u32* out = tokens.extend(bounds.back());
    for (std::size_t end = bounds.back(); end > 0; end -= Edge::length(taken[end - 1]))
      *out++ = suffixes_[longest[end - 1]][Edge::choice(taken[end - 1])];
    tokens.resize(out - tokens.data());
    std::reverse(&tokens[known], out);
    text.remove_prefix(bounds.back());
  }
}

u64 Tokenizer::memory_bytes() const {
  return nodes_.size() * sizeof(u64) + edges_.size() * (sizeof(Edges) + sizeof(suffixes_[0]));
}

float Tokenizer::bits_in_parts(Text token, std::span<const float> bits) const {
  std::array<float, most_token_symbols + 1> path;
  path[0] = 0;
  u64 node = nodes_[AutomatonBuilder::root];
  for (std::size_t end = 1; end <= token.size(); ++end) {
    const Symbol symbol = token[end - 1];
    node = nodes_[Node::base(node) + symbol];
    if (Node::symbol(node) != symbol) return 0;
    float best = path[end - 1] + bits[symbol];
    for (u32 choice = end == token.size() ? 1 : 0; choice < choices; ++choice) {
      const u32 length = Edge::length(edges_[Node::token(node)][choice]);
      best = std::min(best, path[end - length] + bits[suffixes_[Node::token(node)][choice]]);
    }
    path[end] = best;
  }
  return path[token.size()];
}

}  // namespace zipflow::detail
