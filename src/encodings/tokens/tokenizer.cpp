// The tokens form a double-array trie: the child of a node by byte b is at the node's base plus b. Where a
// token ends is unpredictable, so a step has no branch, and several stretches of text advance together to
// hide its loads.
#include "encodings/tokens/tokenizer.hpp"

#include <array>
#include <string_view>

namespace zipflow::detail {
namespace {

constexpr std::size_t stretches = 4;
constexpr std::size_t stretch_bytes = 8 * kibibyte;
constexpr u32 byte_values = 256;

// A node is one word, so that it stays in a register.
struct Node {
  static constexpr u64 vacant = byte_values;

  // `code` is the longest token on the path to the node, and `overshoot` how far the path has gone past it.
  static u64 make(u32 byte, u32 code, u32 overshoot, u32 base) {
    return byte | code << 16 | u64{overshoot} << 32 | u64{base} << 40;
  }
  static u32 byte(u64 node) { return static_cast<u16>(node); }
  static u32 code(u64 node) { return static_cast<u32>(node) >> 16; }
  static u64 overshoot(u64 node) { return static_cast<u8>(node >> 32); }
  static u64 base(u64 node) { return node >> 40; }
};

struct Entry {
  std::string_view text;
  u32 code;
};

// No two nodes with children share a base, so a child's byte proves its parent. Leaves have base 0, which has
// none.
class TrieBuilder {
 public:
  // `entries` are sorted and share their first `depth` bytes.
  u64 add(std::span<const Entry> entries, u32 depth, u32 code, u32 overshoot) {
    const u32 byte = depth == 0 ? 0 : static_cast<u8>(entries[0].text[depth - 1]);
    if (!entries.empty() && entries[0].text.size() == depth) {
      code = entries[0].code;
      overshoot = 0;
      entries = entries.subspan(1);
    }
    if (entries.empty()) return Node::make(byte, code, overshoot, 0);

    const auto next_byte = [&](const Entry& entry) { return static_cast<u8>(entry.text[depth]); };
    std::string bytes;
    for (const Entry& entry : entries) {
      if (bytes.empty() || bytes.back() != entry.text[depth]) bytes += entry.text[depth];
    }
    const u32 base = claim(bytes);
    for (const u8 child : bytes) {
      const std::size_t count = std::ranges::upper_bound(entries, child, {}, next_byte) - entries.begin();
      const u64 node = add(entries.first(count), depth + 1, code, overshoot + 1);
      nodes[base + child] = node;
      entries = entries.subspan(count);
    }
    return Node::make(byte, code, overshoot, base);
  }

  std::vector<u64> nodes = std::vector<u64>(byte_values, Node::vacant);

 private:
  // Gaps far behind the newest base are given up, which keeps the search short and the array nearly full.
  u32 claim(std::string_view bytes) {
    constexpr u32 look_back = 32;
    for (u32 base = std::max(newest_base_, look_back + 1) - look_back;; ++base) {
      if (base + byte_values > nodes.size()) nodes.resize(base + 2 * byte_values, Node::vacant);
      taken_bases_.resize(nodes.size());
      const auto is_vacant = [&](u8 byte) { return nodes[base + byte] == Node::vacant; };
      if (taken_bases_[base] != 0 || !std::ranges::all_of(bytes, is_vacant)) continue;
      for (const u8 byte : bytes) nodes[base + byte] = byte;
      taken_bases_[base] = 1;
      newest_base_ = std::max(newest_base_, base);
      return base;
    }
  }

  std::vector<u8> taken_bases_;
  u32 newest_base_ = 0;
};

struct Cursor {
  const u8* next;
  u16* out;
  u64 node;

  // Takes a byte, or else ends the token and backs up to the start of the next.
  void step(const u64* nodes, u64 root) {
    const u64 child = nodes[Node::base(node) + *next];
    const u64 stuck = u64{0} - (Node::byte(child) != *next ? 1 : 0);
    *out = Node::code(node);
    out += stuck & 1;
    next += static_cast<i64>(1 - (stuck & (Node::overshoot(node) + 1)));
    node = child ^ (stuck & (child ^ root));
  }

  void finish(const u64* nodes, u64 root, const u8* end) {
    while (next < end || node != root) {
      while (next < end) step(nodes, root);
      *out++ = Node::code(node);
      next -= Node::overshoot(node);
      node = root;
    }
  }
};

}  // namespace

Tokenizer::Tokenizer(const std::vector<std::string>& tokens) {
  std::vector<Entry> entries;
  for (u32 code = 0; code < tokens.size(); ++code) entries.push_back({tokens[code], code});
  std::ranges::sort(entries, {}, &Entry::text);
  TrieBuilder builder;
  root_ = builder.add(entries, 0, 0, 0);
  nodes_ = std::move(builder.nodes);
}

void Tokenizer::cut(std::span<const u8> text, Array<u32>& codes) const {
  const u64* nodes = nodes_.data();
  const u64 root = root_;
  std::array<std::array<u16, stretch_bytes + 1>, stretches> found;
  while (!text.empty()) {
    const std::size_t size =
        std::min(stretch_bytes, std::max<std::size_t>(divide_up(text.size(), stretches), 1024));
    std::array<Cursor, stretches> cursors;
    std::array<const u8*, stretches> ends;
    for (std::size_t k = 0; k < stretches; ++k) {
      cursors[k] = {text.data(), found[k].data(), root};
      text = text.subspan(std::min(size, text.size()));
      ends[k] = text.data();
    }
    // A step takes at most one byte, so this many are safe for all.
    for (std::ptrdiff_t steps = 1; steps > 0;) {
      steps = stretch_bytes;
      for (std::size_t k = 0; k < stretches; ++k) steps = std::min(steps, ends[k] - cursors[k].next);
      auto [first, second, third, fourth] = cursors;
      for (std::ptrdiff_t left = steps; left > 0; --left) {
        first.step(nodes, root);
        second.step(nodes, root);
        third.step(nodes, root);
        fourth.step(nodes, root);
      }
      cursors = {first, second, third, fourth};
    }
    for (std::size_t k = 0; k < stretches; ++k) {
      cursors[k].finish(nodes, root, ends[k]);
      std::copy(found[k].data(), cursors[k].out, codes.extend(cursors[k].out - found[k].data()));
    }
  }
}

}  // namespace zipflow::detail
