#include "planner/request.hpp"

#include "encodings/registry.hpp"

namespace zipflow::detail {
namespace {

// These leave the planner room to complete a request within the format's limits.
constexpr u32 max_depth = 12;
constexpr u32 max_nodes = 64;

constexpr std::string_view family_names[] = {"numbers", "offsets", "strings"};
constexpr Child::Holds family_holdings[] = {Child::values, Child::offsets, Child::strings};

class Parser {
 public:
  Parser(std::string_view text, const ColumnFinder& find_column) : text_(text), find_column_(find_column) {}

  Request parse(Family family) {
    Request request = node(word(), {.holds = family_holdings[static_cast<int>(family)]}, true, 1);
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
    while (position_ < text_.size() && is_name_character(text_[position_])) ++position_;
    return text_.substr(token_start_, position_ - token_start_);
  }

  std::string column_name() {
    if (!accept('@')) refuse("expected a column, such as @name");
    std::string name;
    if (!accept('"')) {
      while (position_ < text_.size() && is_name_character(text_[position_])) name += text_[position_++];
      return name;
    }
    for (;; name += text_[position_++]) {
      if (position_ == text_.size()) refuse("the quotation mark is not closed");
      if (text_[position_] == '"' && !text_.substr(++position_).starts_with('"')) return name;
    }
  }

  Request reference(bool has_rows) {
    if (!find_column_ || !has_rows)
      refuse("only a value for each row of a top-level column can refer to another");
    const std::string name = column_name();
    Aspect aspect = Aspect::values;
    if (accept(':')) {
      const std::string_view child = word();
      if (child != "codes" && child != "digits") refuse("expected 'codes' or 'digits'");
      aspect = child == "codes" ? Aspect::codes : Aspect::digits;
    }
    return request_for(Reference{find_column_(name, aspect), child_for(aspect)});
  }

  const Encoding& encoding_named(std::string_view name, const Child& role) {
    const Family family = role.family();
    const auto is_offered = [&](const Encoding& encoding) {
      return encoding.family == family && encoding.id != column_id &&
             (encoding.rank != Rank::link || role.tiling == Child::table);
    };
    // A plug-in goes first, so that no encoding of a later release can take its name.
    for (const Encoding& plugin : plugin_encodings()) {
      if (plugin.name == name && is_offered(plugin)) return plugin;
    }
    const Encoding* named = find_encoding(name, family);
    if (named != nullptr && is_offered(*named)) return *named;
    std::string known = "auto";
    for (const Encoding& encoding : with_plugins(all_encodings())) {
      if (is_offered(encoding)) known += fmt::format(", {}", encoding.name);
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

  Request node(std::string_view name, const Child& role, bool has_rows, u32 depth) {
    if (name == "auto") return {};
    if (depth > max_depth || ++nodes_ > max_nodes) {
      refuse(fmt::format("a plan may name {} encodings and nest {} deep", max_nodes, max_depth));
    }
    const Encoding& encoding = encoding_named(name, role);
    Request request = request_for(encoding);
    std::size_t slot = 0;
    if (encoding.rank == Rank::relation) {
      if (!accept('(')) refuse(fmt::format("expected a column, as in {}(@name)", name));
      request.children[slot++] = reference(has_rows);
      if (accept(')')) return request;
      if (!accept(',')) refuse("expected ',' or ')'");
    } else if (!accept('(') || accept(')')) {
      return request;
    }
    do {
      std::string_view child = word();
      if (accept('=')) {
        slot = slot_named(encoding, child);
        child = word();
      }
      if (slot >= request.children.size() || request.children[slot].encoding != nullptr) {
        refuse(fmt::format("too many children for '{}'", encoding.name));
      }
      const Child& inner = encoding.children[slot];
      request.children[slot] = node(child, inner, has_rows && inner.tiling == Child::rows, depth + 1);
      ++slot;
    } while (accept(','));
    if (!accept(')')) refuse("expected ',' or ')'");
    return request;
  }

  std::string_view text_;
  const ColumnFinder& find_column_;
  std::size_t position_ = 0;
  std::size_t token_start_ = 0;
  u32 nodes_ = 0;
};

}  // namespace

Request request_for(const Encoding& encoding) {
  return {&encoding, std::vector<Request>(encoding.children.size())};
}

Request request_for(Reference reference) { return {&encoding_of({column_id}), {}, reference}; }

std::vector<Reference> references_in(const Request& request) {
  if (request.encoding != nullptr && request.encoding->id == column_id) return {request.reference};
  std::vector<Reference> references;
  for (const Request& child : request.children)
    std::ranges::copy(references_in(child), std::back_inserter(references));
  return references;
}

Request parse_request(std::string_view text, Family family, const ColumnFinder& find_column) {
  return Parser(text, find_column).parse(family);
}

}  // namespace zipflow::detail
