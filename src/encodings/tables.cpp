// A decoded table of strings is its entries and then its bytes. The entries are offsets on the CPU, and slots
// or views on a GPU.
#include "encodings/tables.hpp"

#include "encodings/shared/shared.hpp"
#include "ir/memory.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr Step store_slots_step{"StoreSlots", "encodings/string_tables.cuh", Pattern::parallel, true};

// As in string_tables.cuh.
constexpr u32 most_slot_words = 8;

LoweredStringTable form_for(u64 slot) {
  const auto words = static_cast<u32>(std::clamp<u64>(divide_up(slot, 4), 1, most_slot_words + 1));
  return {words, words <= most_slot_words ? 4 * words : view_bytes};
}

u64 entries_bytes(const Plan& plan, u64 slot) {
  return align_up((plan.count + 1) * std::bit_ceil(form_for(slot).entry_bytes), buffer_alignment);
}

StageId store_numbers(const Plan& plan, Argument out, Graph& graph) {
  const DomainId domain = graph.whole_tiles(plan.count);
  return graph.add({.step = &store_step, .domain = domain, .constant = word_size(plan)}, {out},
                   {lower_numbers(plan, domain, graph)});
}

StageId store_entries(const Plan& plan, const LoweredRanges& strings, u32 words, Argument out, Graph& graph) {
  if (words > most_slot_words) return store_views(graph, strings, plan.total, 0, out);
  return graph.add(
      {.step = &store_slots_step, .domain = strings.domain, .constant = words, .after = strings.bytes_writer},
      {out, strings.bytes, plan.total}, {strings.ranges});
}

}  // namespace

u64 slot_bytes(const Strings& table) {
  u64 most = 0;
  for (std::size_t i = 0; i < table.count(); ++i) most = std::max(most, slot_bytes(table[i]));
  return most;
}

NumberTable::NumberTable(const Plan& plan, Inputs inputs) : size_(plan.count), kind_(plan.kind) {
  if (!is_shared(plan)) {
    own_ = std::make_shared<Bytes>(decoded_table_bytes(plan, 0));
    decode_table(plan, 0, inputs, own_->data());
  }
  entries_ = own_ ? own_->data() : contents<u8>(decoded_buffer(plan), inputs);
}

template <class T>
void NumberTable::gather(std::span<const u32> codes, T* out) const {
  if (kind_ == word_kind<T>)
    return simd::loops<T>().gather(reinterpret_cast<const T*>(entries_), codes.data(), codes.size(), out);
  using Other = std::conditional_t<sizeof(T) == sizeof(u32), u64, u32>;
  for (std::size_t i = 0; i < codes.size(); ++i) out[i] = load_at<Other>(entries_, codes[i]);
}

template void NumberTable::gather(std::span<const u32>, u32*) const;
template void NumberTable::gather(std::span<const u32>, u64*) const;

StringTable::StringTable(const Plan& plan, u64 claimed_slot, Inputs inputs)
    : slot(is_shared(plan) ? shared_slot(plan) : claimed_slot) {
  if (!is_shared(plan)) {
    own_.resize(decoded_table_bytes(plan, slot));
    decode_table(plan, slot, inputs, own_.data());
  }
  const u8* decoded = is_shared(plan) ? contents<u8>(decoded_buffer(plan), inputs) : own_.data();
  offsets = reinterpret_cast<const u32*>(decoded);
  bytes = decoded + entries_bytes(plan, slot);
}

LoweredNumberTable lower_number_table(const Plan& plan, Graph& graph) {
  if (is_shared(plan)) return {decoded_buffer(plan)};
  const Argument values = graph.scratch(plan.count * word_size(plan));
  return {values, store_numbers(plan, values, graph)};
}

LoweredStringTable lower_string_table(const Plan& plan, u64 claimed_slot, Graph& graph) {
  const u64 slot = is_shared(plan) ? shared_slot(plan) : claimed_slot;
  LoweredStringTable table = form_for(slot);
  if (is_shared(plan)) {
    table.entries = table.bytes = decoded_buffer(plan);
    table.bytes.value += entries_bytes(plan, slot);
    return table;
  }
  const LoweredRanges strings = lower_ranges(plan, {}, graph);
  table.entries = graph.scratch(entries_bytes(plan, slot));
  table.bytes = strings.bytes;
  table.written = store_entries(plan, strings, table.words, table.entries, graph);
  return table;
}

u64 decoded_table_bytes(const Plan& plan, u64 slot) {
  if (is_word(plan.kind)) return plan.count * word_size(plan);
  return entries_bytes(plan, slot) + plan.total + longest_move;
}

void decode_table(const Plan& plan, u64 slot, Inputs inputs, u8* out) {
  if (plan.kind == Kind::word32) return decode_numbers(plan, inputs, reinterpret_cast<u32*>(out));
  if (plan.kind == Kind::word64) return decode_numbers(plan, inputs, reinterpret_cast<u64*>(out));
  auto* offsets = reinterpret_cast<u32*>(out);
  u8* bytes = out + entries_bytes(plan, slot);
  offsets[0] = 0;
  std::fill_n(bytes + plan.total, longest_move, 0);
  decode_ranges(plan, inputs, {offsets + 1, 0, bytes});
  require_intact(slot_bytes({{offsets, plan.count + 1}, {bytes, plan.total}}) <= slot,
                 "a table's string is longer than its plan says");
}

void lower_table(const Plan& plan, u64 slot, u8* out, Graph& graph) {
  if (is_word(plan.kind)) {
    store_numbers(plan, out, graph);
    return;
  }
  const LoweredRanges strings = lower_ranges(plan, Argument(out + entries_bytes(plan, slot)), graph);
  store_entries(plan, strings, form_for(slot).words, out, graph);
}

}  // namespace zipflow::detail
