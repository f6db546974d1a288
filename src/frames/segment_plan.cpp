#include "frames/segment_plan.hpp"

namespace zipflow::detail {
namespace {

class SegmentPlanner {
 public:
  SegmentPlanner(const frames::Record& record, u32 elements, u32 frame_size)
      : record_(record),
        tiles_(tile_count(elements)),
        tables_(record.recipe, record.tables, tiles_, record.bins),
        word_(record.recipe.width == sizeof(u64) ? Kind::word64 : Kind::word32),
        frame_size_(frame_size) {}

  Plan with_runs(u32 count) const {
    if (!record_.recipe.has_runs()) return with_deltas(count);
    Plan plan = node("rle", word_, count, {starts(tables_.run_starts)});
    plan.children.push_back(with_deltas(record_.runs));
    plan.children.push_back(packed(tables_.run_lengths, Kind::word32, record_.runs));
    return plan;
  }

 private:
  struct Extent {
    u32 offset;
    u32 size;
  };

  static Plan node(std::string_view name, Kind kind, u32 count, std::initializer_list<Extent> buffers) {
    Plan plan{.encoding = find_encoding(name, Family::numbers)->id, .kind = kind, .count = count};
    for (const Extent buffer : buffers) plan.buffers.emplace_back(buffer.offset, buffer.size, 0);
    return plan;
  }

  u32 word_bytes() const { return bytes_of(lane_of(word_)); }
  Extent for_each_tile(u32 offset, u32 bytes) const { return {offset, tiles_ * bytes}; }
  Extent starts(u32 offset) const { return {offset, (tiles_ + 1) * u32{sizeof(u32)}}; }
  Extent whole_frame() const { return {0, frame_size_}; }

  Plan with_deltas(u32 count) const {
    if (!record_.recipe.has_deltas()) return by_method(count);
    Plan plan = node("delta", word_, count, {for_each_tile(tables_.delta_bases, word_bytes())});
    plan.children.push_back(by_method(count));
    return plan;
  }

  Plan by_method(u32 count) const {
    if (record_.recipe.method == frames::Method::binned) return binned(count);
    return record_.recipe.method == frames::Method::patched ? patched(count) : framed(count);
  }

  Plan binned(u32 count) const {
    Plan plan = node("bins", word_, count,
                     {for_each_tile(tables_.bin_positions, sizeof(u32)),
                      {tables_.bin_lows, record_.bins * word_bytes()},
                      {tables_.bin_widths, record_.bins},
                      whole_frame()});
    plan.parameters = {record_.recipe.zeros};
    plan.children.push_back(packed(tables_.leaf, Kind::word32, count));
    return plan;
  }

  Plan patched(u32 count) const {
    Plan plan = node("patches", word_, count, {starts(tables_.patch_starts)});
    plan.children.push_back(framed(count));
    plan.children.push_back(packed(tables_.patch_positions, Kind::word32, record_.patches));
    plan.children.push_back(packed(tables_.patch_values, word_, record_.patches));
    return plan;
  }

  Plan framed(u32 count) const {
    Plan plan = node("for", word_, count, {for_each_tile(tables_.bases, word_bytes())});
    plan.parameters = {record_.factor};
    plan.children.push_back(packed(tables_.leaf, word_, count));
    return plan;
  }

  Plan packed(frames::PackedTables tables, Kind kind, u32 count) const {
    return node("bitpack", kind, count,
                {for_each_tile(tables.widths, sizeof(u8)), for_each_tile(tables.positions, sizeof(u32)),
                 whole_frame()});
  }

  const frames::Record& record_;
  u32 tiles_;
  frames::PlanTables tables_;
  Kind word_;
  u32 frame_size_;
};

}  // namespace

Plan segment_plan(const frames::Record& record, u32 elements, u32 frame_size) {
  return SegmentPlanner(record, elements, frame_size).with_runs(elements);
}

}  // namespace zipflow::detail
