#include <cstring>

#include "encodings/plugin/loaded.hpp"
#include "encodings/registry.hpp"
#include "encodings/starts.hpp"
#include "encodings/tables.hpp"

namespace zipflow::detail::plugins {
namespace {

struct FormTraits {
  std::string_view step;  // in forms.cuh
  Pattern pattern;
  double decode_time;
};

constexpr FormTraits forms[] = {{"Elements", Pattern::parallel, 0.1},
                                {"Steps", Pattern::grouped, 0.6},
                                {"Runs", Pattern::grouped, 0.6},
                                {"Chunks", Pattern::serial, 5}};

const FormTraits& traits_of(plugin::Form form) { return forms[static_cast<int>(form)]; }

u32 chunks_a_tile(const Plan& plan) { return tile_size / plan.parameters[chunk_values_parameter]; }

void validate(const Plan& plan, u32 tiles) {
  const Loaded& loaded = loaded_for(plan);
  const u64 chunk_values = plan.parameters[chunk_values_parameter];
  require_intact(chunk_values == tile_size || chunk_values == serial_chunk_values,
                 "a chunk's size is not valid");
  require_intact(word_size(plan) <= loaded.value_bytes && encoding_of(plan.children[0]).rank != Rank::link,
                 "a plan does not fit its plug-in");
  const u64 chunks = u64{tiles} * chunks_a_tile(plan);
  require_intact(plan.children[0].count <= chunks * room_for(chunk_values), "a plug-in has too many codes");
  require_size(plan.buffers[starts_buffer], loaded.counts_codes ? (tiles + u64{1}) * sizeof(u32) : 0);
  require_size(plan.buffers[ends_buffer], loaded.counts_codes ? chunks * sizeof(u16) : 0);
  require_size(plan.buffers[settings_buffer], chunks * loaded.setting_count * sizeof(u64));
}

// Gives the words of a tile's codes. It may decode them into `room`, which holds a tile of 64-bit words.
using StreamDecoder = std::function<const u8*(Tile codes, u8* room)>;

template <class Word>
StreamDecoder stream_decoder(const Plan& child, Child::Tiling tiling, Inputs inputs) {
  if (tiling != Child::table) {
    return [decode = make_decoder<Word>(child, inputs)](Tile codes, u8* room) {
      decode(codes, reinterpret_cast<Word*>(room));
      return room;
    };
  }
  const auto words = std::make_shared<Array<Word>>(child.count);
  decode_numbers(child, inputs, words->data());
  return [words](Tile codes, u8*) { return reinterpret_cast<const u8*>(words->data() + codes.start); };
}

class Decoder {
 public:
  Decoder(const Plan& plan, Inputs inputs) : plan_(plan), inputs_(inputs), loaded_(loaded_for(plan)) {
    for (u32 slot = 0; slot < loaded_.stream_count; ++slot) {
      streams_.push_back((loaded_.is_wide(slot)
                              ? stream_decoder<u64>
                              : stream_decoder<u32>)(plan.children[slot], loaded_.tiling(), inputs));
    }
  }

  template <class T>
  void operator()(Tile tile, T* out) const {
    if (sizeof(T) == loaded_.value_bytes) return decode(tile, reinterpret_cast<u8*>(out));
    TileArray<u64> wide;
    decode(tile, reinterpret_cast<u8*>(wide.data()));
    std::copy_n(wide.begin(), tile.count, out);
  }

 private:
  Tile codes_of(Tile tile) const {
    if (loaded_.tiling() == Child::rows) return tile;
    if (loaded_.tiling() == Child::groups) return group_tile(plan_, inputs_, tile);
    const Range range = tile_range(plan_, inputs_, tile, plan_.children[0].count);
    return {tile.index, range.begin, range.size(), tile.last};
  }

  void decode(Tile tile, u8* out) const {
    const Tile codes = codes_of(tile);
    require_intact(tile.count == 0 || codes.count > 0, "a tile has no codes");
    std::array<TileArray<u64>, plugin::most_streams> rooms;
    std::array<const u8*, plugin::most_streams> words{};
    for (u32 slot = 0; slot < streams_.size(); ++slot)
      words[slot] = streams_[slot](codes, reinterpret_cast<u8*>(rooms[slot].data()));

    const u32 chunk_values = plan_.parameters[chunk_values_parameter];
    const u16* ends = contents<u16>(plan_.buffers[ends_buffer], inputs_);
    const auto* settings = contents<unsigned long long>(plan_.buffers[settings_buffer], inputs_);
    u64 index = u64{tile.index} * chunks_a_tile(plan_);
    for (u32 first = 0, begin = 0; first < tile.count; first += chunk_values, ++index) {
      const u32 count = std::min(chunk_values, tile.count - first);
      const u32 end = loaded_.counts_codes ? ends[index] : first + count;
      require_intact(begin <= end && end <= codes.count, "a chunk's codes are out of range");
      plugin::Chunk chunk{.values = out + first * loaded_.value_bytes,
                          .count = count,
                          .code_count = end - begin,
                          .settings = settings + index * loaded_.setting_count};
      for (u32 slot = 0; slot < streams_.size(); ++slot)
        chunk.codes[slot] = words[slot] + std::min(begin, codes.count - 1) * (loaded_.is_wide(slot) ? 8 : 4);
      require_intact(loaded_.decode_chunk(chunk_values, chunk),
                     "a plug-in's decoder left its buffers, or did not end");
      begin = end;
    }
  }

  const Plan& plan_;
  Inputs inputs_;
  const Loaded& loaded_;
  std::vector<StreamDecoder> streams_;
};

StageId lower(const Plan& plan, DomainId domain, Graph& graph) {
  const Loaded& loaded = loaded_for(plan);
  const u64 chunk_values = plan.parameters[chunk_values_parameter];
  Stage stage{chunk_values == tile_size ? &loaded.own_step : &loaded.serial_step, lane_of(plan.kind), domain,
              loaded.tiling() == Child::groups ? group_domain(plan, domain, graph) : domain};
  LoweredNumberTable table{u64{0}};
  std::array<StageId, plugin::most_streams> codes{no_id, no_id, no_id};
  if (loaded.tiling() == Child::table) {
    table = lower_number_table(plan.children[0], graph);
    stage.constant = word_size(plan.children[0]);
    stage.after = table.written;
  } else {
    for (u32 slot = 0; slot < loaded.stream_count; ++slot)
      codes[slot] = lower_numbers(plan.children[slot], stage.groups, graph);
  }
  return graph.add(stage,
                   {chunk_values, plan.buffers[starts_buffer], plan.buffers[ends_buffer],
                    plan.buffers[settings_buffer], table.values, plan.children[0].count},
                   {codes[0], codes[1], codes[2]});
}

template <class T>
NumberFunctions<T> functions_of(const Loaded& loaded) {
  return {.suits = [](const Numbers<T>&) { return true; },
          .encode = [&](const Numbers<T>& input,
                        ChildEncoder& children) { return encode(loaded, input, children); },
          .decoder = [](const Plan& plan, Inputs inputs) -> TileDecoder<T> { return Decoder(plan, inputs); }};
}

}  // namespace

Loaded::Loaded(const plugin::Description& description) : plugin::Description(description) {
  std::memcpy(name_words.data(), name, strnlen(name, longest_name));
  definition = fmt::format("\nnamespace zf::plugin_{} {{\n{}\n", name, device_source);
  for (const FormTraits& traits : forms) {
    definition += fmt::format(
        "template <class T, u32 Width = 0>\nusing {0} = plugin::{0}<Codec, T, Width>;\n", traits.step);
  }
  definition += "}\n";

  const auto step_for = [&](plugin::Form shape, std::string& step_name) {
    const FormTraits& traits = traits_of(shape);
    step_name = fmt::format("plugin_{}::{}", name, traits.step);
    Step step{.name = step_name,
              .header = "encodings/plugin/forms.cuh",
              .pattern = traits.pattern,
              .scans = traits.pattern == Pattern::grouped,
              .definition = definition};
    if (traits.pattern == Pattern::parallel) return step;
    step.shared_lanes = shape == form && writes_whole_values ? padded_tile_size : 0;
    step.shared_bytes = marks_shared_bytes + (padded_tile_size - step.shared_lanes) * value_bytes;
    return step;
  };
  own_step = step_for(form, step_names[0]);
  serial_step = step_for(plugin::Form::chunks, step_names[1]);
}

Encoding make_encoding(const Loaded& loaded) {
  Traits traits{.id = plugin_id,
                .name = loaded.name,
                .decode_time = traits_of(loaded.form).decode_time,
                .parameters = parameter_count,
                .buffers = buffer_count};
  for (u32 slot = 0; slot < loaded.stream_count; ++slot) {
    traits.children.push_back({loaded.streams[slot].name,
                               loaded.is_wide(slot) ? Child::any_words : Child::indices, loaded.tiling()});
  }
  return {traits, Family::numbers, validate, {functions_of<u32>(loaded), functions_of<u64>(loaded)}, lower};
}

}  // namespace zipflow::detail::plugins
