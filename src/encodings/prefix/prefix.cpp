#include "encodings/starts.hpp"
#include "encodings/tokens/histogram.hpp"
#include "encodings/tokens/vocabulary.hpp"

namespace zipflow::detail {
namespace {

constexpr Step step{.name = "Prefix",
                    .header = "encodings/prefix/prefix.cuh",
                    .pattern = Pattern::grouped,
                    .writes = true,
                    .shared_bytes = scan_shared_bytes + 2 * sizeof(u32) * tile_size,
                    .scans = true};

enum { kept_child, rests_child };

u32 common_start(std::string_view one, std::string_view other) {
  const std::size_t most = std::min(one.size(), other.size());
  std::size_t size = 0;
  for (; size + sizeof(u64) <= most; size += sizeof(u64)) {
    const u64 difference = load_at<u64>(&one[size]) ^ load_at<u64>(&other[size]);
    if (difference != 0) return size + std::countr_zero(difference) / 8;
  }
  while (size < most && one[size] == other[size]) ++size;
  return size;
}

u32 kept_bytes(const Strings& input, std::size_t row) {
  return row % tile_size == 0 ? 0 : common_start(input[row - 1], input[row]);
}

struct Prefix {
  // A stem that distant rows have too would take only a token or two, so dropping it saves little.
  static std::optional<double> estimate(const Strings& input) {
    constexpr double bits_per_byte = 2.5;
    constexpr double bits_per_stem_byte = 0.125;
    constexpr double least_share = 0.05;
    constexpr u64 probes = kibibyte;
    const std::size_t count = input.count();
    Histogram counts;
    double near = 0;
    double far = 0;
    u64 other = count / 2;
    probe(count, probes, [&](u64 row) {
      counts.add(kept_bytes(input, row));
      near += kept_bytes(input, row);
      other = (other + count * 5 / 13 + 1) % count;
      far += other == row ? 0 : common_start(input[row], input[other]);
    });
    const auto rows = static_cast<double>(count);
    const double probed = std::min<double>(rows, probes);
    const double bits = (near - far) * bits_per_byte + far * bits_per_stem_byte - probed * counts.bits();
    const double whole = hopeful_text_cost(input.total(), rows);
    const double saved = count == 0 ? 0 : bits / probed * rows / 8;
    if (saved <= least_share * whole) return std::nullopt;
    return std::max(whole - saved, whole / 8);
  }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    Array<u32> kept(input.count());
    StringList rests;
    for (std::size_t row = 0; row < kept.size(); ++row) {
      kept[row] = kept_bytes(input, row);
      rests.push_back(input[row].substr(kept[row]));
    }
    Plan plan;
    plan.buffers.emplace_back(offset_starts(input));
    plan.children.push_back(children.encode(kept_child, Numbers<u32>{kept}));
    plan.children.push_back(children.encode(rests_child, rests.view()));
    return plan;
  }

  static void validate(const Plan& plan, u32 tiles) {
    require_starts(plan, tiles);
    const Plan& rests = plan.children[rests_child];
    require_intact(rests.count == plan.count && rests.total <= plan.total,
                   "the rests of strings do not fit them");
  }

  static void decode(const Plan& plan, Inputs inputs, RangeOutput out) {
    const Plan& rests_plan = plan.children[rests_child];
    Bytes rests(rests_plan.total + move_bytes);
    std::fill_n(&rests[rests_plan.total], move_bytes, 0);
    decode_ranges(rests_plan, inputs, {out.ends, 0, rests.data()});

    const TileDecoder<u32> decode_kept = make_decoder<u32>(plan.children[kept_child], inputs);
    u32 rest = 0;
    for (u32 index = 0; index < tile_count(plan.count); ++index) {
      const Tile tile = tile_at(index, plan.count);
      const Range range = tile_range(plan, inputs, tile, plan.total);
      TileArray<u32> kept;
      decode_kept(tile, kept.data());
      u32* ends = out.ends + tile.start;
      Range previous{range.begin, range.begin};
      for (u32 i = 0; i < tile.count; ++i) {
        const u32 added = ends[i] - rest;
        const u32 room = range.end - previous.end;
        require_intact(kept[i] <= previous.size() && u64{kept[i]} + added <= room,
                       "a string keeps more than there was, or overruns its tile");
        copy(out.bytes + previous.begin, kept[i], out.bytes + previous.end, room);
        copy(&rests[rest], added, out.bytes + previous.end + kept[i], room - kept[i]);
        rest += added;
        previous = {previous.end, previous.end + kept[i] + added};
        ends[i] = out.base + previous.end;
      }
      require_intact(previous.end == range.end, "strings do not fill their tile");
    }
  }

  static LoweredRanges lower(const Plan& plan, std::optional<Argument> out, Graph& graph) {
    const LoweredRanges rests = lower_ranges(plan.children[rests_child], {}, graph);
    const Argument bytes = out ? *out : graph.scratch(plan.total);
    const StageId joined =
        graph.add({.step = &step, .lane = Lane::word64, .domain = rests.domain, .after = rests.bytes_writer},
                  {bytes, plan.buffers[0], plan.total, rests.bytes, plan.children[rests_child].total},
                  {lower_numbers(plan.children[kept_child], rests.domain, graph), rests.ranges});
    return {joined, rests.domain, bytes, joined};
  }

 private:
  static constexpr u32 move_bytes = 32;

  // A short copy is one fixed-size move if there is `room`, and the next overwrites the excess.
  static void copy(const u8* source, u32 size, u8* target, u32 room) {
    if (size > move_bytes || room < move_bytes) {
      std::copy_n(source, size, target);
      return;
    }
    store_at(target, load_at<std::array<u8, move_bytes>>(source));
  }
};

}  // namespace

Encoding prefix_encoding() {
  return range_encoding<Prefix>(
      Family::strings, {.id = 27,
                        .name = "prefix",
                        .decode_time = 20,
                        .byte_time = 1.5,
                        .buffers = 1,
                        .children = {{"kept", Child::indices}, {"rests", Child::strings, Child::own}}});
}

}  // namespace zipflow::detail
