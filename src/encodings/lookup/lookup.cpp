#include <numeric>

#include "base/interner.hpp"
#include "encodings/lookup/key_map.hpp"
#include "encodings/starts.hpp"
#include "encodings/tables.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/lookup/lookup.cuh";
constexpr Step step{"LookUp", header};
constexpr Step with_strays_step{"LookUpWithStrays", header, Pattern::grouped, false, marks_shared_bytes};

enum { source_child, choices_child, entries_child, strays_child };
enum { base_parameter, keys_parameter };

constexpr u64 own_map_bytes = 64 * mebibyte;

// The distinct pairings of a chunk, the most frequent first.
struct Pairings {
  std::vector<Pairing> distinct;
  Array<u32> of_row;

  template <class T>
  Pairings(std::span<const u64> keys, std::span<const T> values) : of_row(values.size()) {
    Interner<std::pair<u64, u64>> interner;
    for (std::size_t i = 0; i < values.size(); ++i) of_row[i] = interner.intern({keys[i], values[i]});
    Array<u32> rows(interner.keys().size(), 0);
    for (const u32 code : of_row) ++rows[code];

    // A counting sort, by a class of frequency that is exact for small ones.
    constexpr u32 classes = 64;
    const auto class_of = [](u32 count) {
      return classes - 1 - (count < 16 ? count : 16 + std::bit_width(count));
    };
    std::array<u32, classes + 1> next{};
    for (const u32 count : rows) ++next[class_of(count) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
    distinct.resize(rows.size());
    Array<u32> places(rows.size());
    for (u32 code = 0; code < rows.size(); ++code) {
      places[code] = next[class_of(rows[code])]++;
      distinct[places[code]] = {interner.keys()[code].first, interner.keys()[code].second, rows[code]};
    }
    for (u32& code : of_row) code = places[code];
  }
};

// Fills in the pairings' choices, and returns the child that stands for the map.
Plan choose_in_shared_map(Pairings& pairings, bool floating, ChildEncoder& children) {
  const Reference source = children.source().reference;
  Plan entries;
  children.take_turn([&](std::shared_ptr<SharedTable>& table, u64 room) {
    std::shared_ptr<KeyMap> map = std::static_pointer_cast<KeyMap>(table);
    if (!map || map->source() != source) table = map = std::make_shared<KeyMap>(source, floating);
    entries = shared_plan(map, Kind::word32);
    map->choose(pairings.distinct, room);  // what it adds is paid for whether or not this plan is kept
  });
  return entries;
}

struct Lookup {
  template <class T>
  static Plan encode(const Numbers<T>& input, ChildEncoder& children) {
    const SourceValues& source = children.source();
    Pairings pairings(source.values, input.values);
    const bool floating = input.floating && sizeof(T) == sizeof(u64);
    Plan plan;
    Plan entries;
    if (children.sharing(entries_child) == Sharing::required) {
      entries = choose_in_shared_map(pairings, floating, children);
    } else {
      KeyMap map(source.reference, floating);
      map.choose(pairings.distinct, own_map_bytes);
      map.complete(plan);
      const Array<u64> all = map.entries();
      entries = children.encode(entries_child, Numbers<u64>{all, {}, floating});
    }

    Array<u32> choices(input.values.size());
    Array<u32> starts;
    Array<T> strays;
    for (std::size_t i = 0; i < choices.size(); ++i) {
      if (i % tile_size == 0) starts.push_back(strays.size());
      choices[i] = pairings.distinct[pairings.of_row[i]].choice;
      if (choices[i] == 0) strays.push_back(input.values[i]);
    }
    starts.push_back(strays.size());
    plan.buffers.emplace_back(to_bytes(starts));
    plan.children.push_back(source.plan());
    plan.children.push_back(children.encode(choices_child, input.alongside(choices)));
    plan.children.push_back(std::move(entries));
    plan.children.push_back(children.encode(strays_child, Numbers<T>{strays, starts, input.floating}));
    return plan;
  }

  static void validate(const Plan& plan, u32) {
    require_intact(plan.parameters[keys_parameter] <= max_count, "a map has too many keys");
  }

  template <class T>
  static TileDecoder<T> decoder(const Plan& plan, Inputs inputs) {
    return [&plan, inputs, decode_source = make_decoder<u64>(plan.children[source_child], inputs),
            decode_choices = make_decoder<u32>(plan.children[choices_child], inputs),
            entries = NumberTable(plan.children[entries_child], inputs),
            decode_strays = make_decoder<T>(plan.children[strays_child], inputs)](Tile tile, T* out) {
      TileArray<u64> source;
      TileArray<u32> choices;
      decode_source(tile, source.data());
      decode_choices(tile, choices.data());
      const u64 base = plan.parameters[base_parameter];
      const u64 keys = plan.parameters[keys_parameter];
      const u64 planes = keys == 0 ? 0 : entries.size() / keys;
      TileArray<u32> places;
      u32 stray_count = 0;
      bool valid = true;
      for (u32 i = 0; i < tile.count; ++i) {
        const bool stray = choices[i] == 0;
        stray_count += stray ? 1 : 0;
        valid &= stray || (source[i] - base < keys && choices[i] <= planes);
        places[i] = stray ? 0 : (choices[i] - 1) * keys + (source[i] - base);
      }
      const Tile stray_tile = group_tile(plan, inputs, tile);
      require_intact(valid && stray_count == stray_tile.count, "a key or a choice is outside its map");
      if (stray_count < tile.count) entries.gather({places.data(), tile.count}, out);
      if (stray_count == 0) return;
      TileArray<T> strays;
      decode_strays(stray_tile, strays.data());
      for (u32 i = 0, next = 0; i < tile.count; ++i) {
        if (choices[i] == 0) out[i] = strays[next++];
      }
    };
  }

  static StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
    const Plan& entries = plan.children[entries_child];
    const Plan& strays = plan.children[strays_child];
    const LoweredNumberTable table = lower_number_table(entries, graph);
    const StageId source = lower_numbers(plan.children[source_child], domain, graph);
    const StageId choices = lower_numbers(plan.children[choices_child], domain, graph);
    const DomainId groups = strays.count == 0 ? no_id : group_domain(plan, domain, graph);
    const u64 keys = plan.parameters[keys_parameter];
    return graph.add(
        {strays.count == 0 ? &step : &with_strays_step, lane_of(plan.kind), domain, groups,
         word_size(entries), table.written},
        {table.values, plan.parameters[base_parameter], keys, keys == 0 ? 0 : entries.count / keys},
        {source, choices, strays.count == 0 ? no_id : lower_numbers(strays, groups, graph)});
  }
};

}  // namespace

Encoding lookup_encoding() {
  return number_encoding<Lookup>({.id = 36,
                                  .name = "lookup",
                                  .rank = Rank::relation,
                                  .decode_time = 2,
                                  .parameters = 2,
                                  .buffers = 1,
                                  .children = {{"source", Child::source},
                                               {"choices", Child::indices},
                                               {"entries", Child::any_words, Child::table},
                                               {"strays", Child::values, Child::groups}}});
}

}  // namespace zipflow::detail
