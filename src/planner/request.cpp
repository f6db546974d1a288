#include "planner/request.hpp"

#include <cctype>

#include "encodings/registry.hpp"

namespace zipflow::detail {
namespace {

// These leave the planner room to complete any request within the format's limits.
constexpr u32 max_depth = 12;
constexpr u32 max_nodes = 64;

constexpr std::string_view family_names[] = {"numbers", "offsets", "strings"};

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Request parse(Family family) {
    Request request = node(word(), family, 1);
    if (!at_end()) refuse("expected the end of the plan");
    return request;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    fail(ErrorCode::invalid_argument, "plan {}, character {}: {}", in_quotes(text_), token_start_ + 1, cause);
  }

  bool at_end() {
    while (position_ < text_.size() && std::isspace(static_cast<u8>(text_[position_])) != 0) ++position_;
    token_start_ = position_;
    return position_ == text_.size();
  }

  bool accept(char symbol) {
    if (at_end() || text_[position_] != symbol) return false;
    ++position_;
    return true;
  }

  std::string_view word() {
    if (at_end() || std::isalpha(static_cast<u8>(text_[position_])) == 0) refuse("expected a name");
    while (position_ < text_.size() && std::isalnum(static_cast<u8>(text_[position_])) != 0) ++position_;
    return text_.substr(token_start_, position_ - token_start_);
  }

  const Encoding& encoding_named(std::string_view name, Family family) {
    if (const Encoding* encoding = find_encoding(name, family)) return *encoding;
    std::string known = "auto";
    for (const Encoding& encoding : all_encodings()) {
      if (encoding.family == family) known += fmt::format(", {}", encoding.name);
    }
    token_start_ = name.data() - text_.data();
    refuse(fmt::format("'{}' is not an encoding of {}; choose from {}", name,
                       family_names[static_cast<int>(family)], known));
  }

  std::size_t slot_named(const Encoding& encoding, std::string_view label) const {
    std::string known;
    for (std::size_t slot = 0; slot < encoding.children.size(); ++slot) {
      if (encoding.children[slot].name == label) return slot;
      known += fmt::format("{}{}", slot == 0 ? "; it has " : ", ", encoding.children[slot].name);
    }
    refuse(fmt::format("'{}' has no child '{}'{}", encoding.name, label, known));
  }

  Request node(std::string_view name, Family family, u32 depth) {
    if (name == "auto") return {};
    if (depth > max_depth || ++nodes_ > max_nodes) {
      refuse(fmt::format("a plan may name {} encodings and nest {} deep", max_nodes, max_depth));
    }
    const Encoding& encoding = encoding_named(name, family);
    Request request{&encoding, std::vector<Request>(encoding.children.size())};
    if (!accept('(') || accept(')')) return request;
    std::size_t slot = 0;
    do {
      std::string_view child = word();
      if (accept('=')) {
        slot = slot_named(encoding, child);
        child = word();
      }
      if (slot >= request.children.size() || request.children[slot].encoding != nullptr) {
        refuse(fmt::format("too many children for '{}'", encoding.name));
      }
      request.children[slot] = node(child, encoding.children[slot].family(), depth + 1);
      ++slot;
    } while (accept(','));
    if (!accept(')')) refuse("expected ',' or ')'");
    return request;
  }

  std::string_view text_;
  std::size_t position_ = 0;
  std::size_t token_start_ = 0;
  u32 nodes_ = 0;
};

}  // namespace

Request parse_request(std::string_view text, Family family) { return Parser(text).parse(family); }

}  // namespace zipflow::detail
