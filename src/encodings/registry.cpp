#include "encodings/registry.hpp"

#include "encodings/shared/shared.hpp"
#include "encodings/starts.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {

// Each line names a function NAME_encoding in the encoding's folder. The planner breaks ties in this order.
// Relations and links come last.
#define ZIPFLOW_ENCODINGS(X) \
  X(constant)                \
  X(plain)                   \
  X(bitpack)                 \
  X(frame)                   \
  X(zigzag)                  \
  X(patches)                 \
  X(delta)                   \
  X(rle)                     \
  X(ramp)                    \
  X(dict)                    \
  X(alp)                     \
  X(lengths)                 \
  X(plain_strings)           \
  X(dict_strings)            \
  X(tokens)                  \
  X(radix)                   \
  X(huffman)                 \
  X(rans)                    \
  X(bins)                    \
  X(rans_strings)            \
  X(phrases)                 \
  X(prefix)                  \
  X(lz4)                     \
  X(zstd)                    \
  X(snappy)                  \
  X(deflate)                 \
  X(plus)                    \
  X(minus)                   \
  X(times)                   \
  X(runs)                    \
  X(position)                \
  X(lookup)                  \
  X(column)                  \
  X(shared)                  \
  X(shared_strings)

#define ZIPFLOW_DECLARE(name) Encoding name##_encoding();
#define ZIPFLOW_CALL(name) name##_encoding(),

ZIPFLOW_ENCODINGS(ZIPFLOW_DECLARE)

namespace {

// What a node must save to earn its place: its footer entry, and one more way for chunks to need different
// kernels.
constexpr double node_bytes = 96;
// A table's entries pass through global memory, in a kernel of their own.
constexpr double table_entry_time = 4;
// That kernel's launch, spread over the values of a piece.
constexpr double table_launch_time = 2.5;
// A tile with few runs or patches still pays for a stage's loads and barriers.
constexpr u64 least_values_charged = tile_size / 2;

Family family_of(Kind kind) {
  if (is_word(kind)) return Family::numbers;
  return kind == Kind::offsets ? Family::offsets : Family::strings;
}

bool fits(const Plan& child, const Child& slot, const Plan& parent) {
  if (family_of(child.kind) != slot.family()) return false;
  if ((child.encoding == column_id) != (slot.holds == Child::source)) return false;
  if (is_shared(child) && slot.tiling != Child::table) return false;
  if (slot.holds == Child::source && child.kind != Kind::word64) return false;
  if (child.kind == Kind::word64 &&
      (slot.holds == Child::indices || (slot.holds == Child::values && parent.kind != Kind::word64)))
    return false;
  if (slot.tiling == Child::rows) {
    return child.count == parent.count && (is_word(child.kind) || child.total == parent.total);
  }
  return slot.tiling != Child::groups ||
         (child.count <= parent.count && child.count == parent.children.back().count);
}

void validate_node(const Plan& plan, u32 tiles) {
  const Encoding& encoding = encoding_of(plan);
  require_intact(family_of(plan.kind) == encoding.family && plan.parameters.size() == encoding.parameters &&
                     plan.buffers.size() == encoding.buffers &&
                     plan.children.size() == encoding.children.size() && (plan.count > 0 || plan.total == 0),
                 "a plan does not fit its encoding");
  for (std::size_t slot = 0; slot < plan.children.size(); ++slot) {
    const Plan& child = plan.children[slot];
    const Child::Tiling tiling = encoding.children[slot].tiling;
    require_intact(fits(child, encoding.children[slot], plan), "a plan does not fit its parent");
    if (tiling == Child::groups) require_starts(plan, tiles);
    validate_node(child, tiling == Child::table || tiling == Child::own ? tile_count(child.count) : tiles);
  }
  if (encoding.validate != nullptr) encoding.validate(plan, tiles);
}

}  // namespace

std::span<const Encoding> all_encodings() {
  static const auto* const encodings = new std::vector<Encoding>{ZIPFLOW_ENCODINGS(ZIPFLOW_CALL)};
  return *encodings;
}

std::span<const Encoding> standalone_encodings() {
  const std::span<const Encoding> all = all_encodings();
  return {all.begin(), std::ranges::find_if(all, [](const Encoding& one) { return one.rank > Rank::model; })};
}

const Encoding& encoding_of(const Plan& plan) {
  static const auto by_id = [] {
    std::array<const Encoding*, 64> table{};
    for (const Encoding& encoding : all_encodings()) table.at(encoding.id) = &encoding;
    return table;
  }();
  if (plan.encoding < by_id.size() && by_id[plan.encoding] != nullptr) return *by_id[plan.encoding];
  if (plan.encoding == plugin_id) return plugin_encoding_of(plan);
  fail(ErrorCode::unsupported, "encoding {} is unknown; the file needs a newer ZipFlow", plan.encoding);
}

const Encoding* find_encoding(std::string_view name, Family family) {
  for (const Encoding& encoding : all_encodings()) {
    if (encoding.name == name && encoding.family == family) return &encoding;
  }
  return nullptr;
}

void validate_plan(const Plan& plan) {
  require_intact(encoding_of(plan).rank != Rank::link, "a plan is nothing but a link");
  validate_node(plan, tile_count(plan.count));
}

Effort effort(const Plan& plan) {
  const Encoding& encoding = encoding_of(plan);
  const u64 charged = std::max(plan.count, plan.tiles * least_values_charged);
  Effort sum{node_bytes, encoding.decode_time * static_cast<double>(charged) +
                             encoding.byte_time * static_cast<double>(plan.total)};
  if (plan.shared)
    sum.bytes +=
        static_cast<double>(plan.count) + static_cast<double>(plan.total) / 3;  // a guess at what it added
  for (const Buffer& buffer : plan.buffers) {
    sum.bytes += static_cast<double>(buffer.size);
    sum.decode_time += encoding.stored_byte_time * static_cast<double>(buffer.size);
  }
  for (std::size_t slot = 0; slot < plan.children.size(); ++slot) {
    const Plan& child = plan.children[slot];
    const Effort own = effort(child);
    sum.bytes += own.bytes;
    sum.decode_time += own.decode_time;
    if (encoding.children[slot].tiling == Child::table && !child.shared)
      sum.decode_time += table_entry_time * static_cast<double>(child.count) +
                         table_launch_time * static_cast<double>(plan.count);
  }
  return sum;
}

template <class T>
TileDecoder<T> make_decoder(const Plan& plan, Inputs inputs) {
  if (plan.kind == word_kind<T>) return encoding_of(plan).numbers<T>().decoder(plan, inputs);
  return [narrow = encoding_of(plan).numbers<u32>().decoder(plan, inputs)](Tile tile, T* out) {
    TileArray<u32> values;
    narrow(tile, values.data());
    simd::loops<T>().widen(values.data(), tile.count, out);
  };
}

template <class T>
void decode_numbers(const Plan& plan, Inputs inputs, T* out) {
  const TileDecoder<T> decode = make_decoder<T>(plan, inputs);
  for (u32 index = 0; index < tile_count(plan.count); ++index) {
    const Tile tile = tile_at(index, plan.count);
    decode(tile, out + tile.start);
  }
}

template TileDecoder<u32> make_decoder(const Plan&, Inputs);
template TileDecoder<u64> make_decoder(const Plan&, Inputs);
template void decode_numbers(const Plan&, Inputs, u32*);
template void decode_numbers(const Plan&, Inputs, u64*);

void decode_ranges(const Plan& plan, Inputs inputs, RangeOutput out) {
  encoding_of(plan).ranges.decode(plan, inputs, out);
}

StageId lower_numbers(const Plan& plan, DomainId domain, Graph& graph) {
  if (!graph.lowered_plans) return encoding_of(plan).lower(plan, domain, graph);
  for (const auto& [known, stage] : *graph.lowered_plans) {
    if (known == &plan) return stage;
  }
  const StageId stage = encoding_of(plan).lower(plan, domain, graph);
  graph.lowered_plans->emplace_back(&plan, stage);
  return stage;
}

LoweredRanges lower_ranges(const Plan& plan, std::optional<Argument> out, Graph& graph) {
  return encoding_of(plan).ranges.lower(plan, out, graph);
}

}  // namespace zipflow::detail
