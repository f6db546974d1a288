// Segments that are plans, by way of the encodings' own encoders and decoders.
#include "codecs/bits.hpp"
#include "frames/segment.hpp"
#include "frames/segment_plan.hpp"

namespace zipflow::detail {
namespace {

// Encodes each node as the same node of `shape` says.
class ShapeFollower final : public ChildEncoder {
 public:
  template <class T>
  static Plan follow(const Plan& shape, const Numbers<T>& input) {
    ShapeFollower children(shape);
    Plan plan = encoding_of(shape).numbers<T>().encode(input, children);
    plan.encoding = shape.encoding;
    plan.count = input.values.size();
    return plan;
  }

  Plan encode(u32 slot, const Numbers<u32>& input) override { return follow(shape_.children[slot], input); }
  Plan encode(u32 slot, const Numbers<u64>& input) override { return follow(shape_.children[slot], input); }
  Plan encode(u32, const Strings&) override { refuse(); }
  const SourceValues& source() override { refuse(); }
  Prices prices() const override { refuse(); }
  Sharing sharing(u32) const override { refuse(); }
  void take_turn(const Turn&) override { refuse(); }

 private:
  explicit ShapeFollower(const Plan& shape) : shape_(shape) {}
  [[noreturn]] static void refuse() { fail(ErrorCode::unsupported, "a frame holds only plans of numbers"); }

  const Plan& shape_;
};

// Every node of a segment's plan that says something lies on the way down its first children.
void fill_record(const Plan& plan, frames::Record& record) {
  const std::string_view name = encoding_of(plan).name;
  if (name == "rle") record.runs = plan.children.back().count;
  if (name == "patches") record.patches = plan.children.back().count;
  if (name == "for") record.factor = plan.parameters[0];
  if (name == "bins") {
    record.recipe.zeros = plan.parameters[0];
    record.bins = plan.buffers[2].size;
  }
  if (!plan.children.empty()) fill_record(plan.children[0], record);
}

// `places` has its tables at `origin`. The units that end a node's own bits are left out, since the frame
// ends with its own.
void lay_buffers(const Plan& plan, const Plan& places, u32 origin, LooseSegment& segment) {
  for (std::size_t slot = 0; slot < plan.buffers.size(); ++slot) {
    const std::span<const u8> bytes = plan.buffers[slot].bytes;
    if (!is_whole_frame(places.buffers[slot])) {
      std::ranges::copy(bytes, &segment.bytes[places.buffers[slot].offset - origin]);
      continue;
    }
    const bool bins = encoding_of(plan).name == "bins";
    const Buffer& table = places.buffers[bins ? 0 : 1];
    segment.positions.push_back({static_cast<u32>(table.offset - origin),
                                 static_cast<u32>(table.size / sizeof(u32)), sizeof(u32),
                                 bins ? u32{sizeof(u32)} : zf::unit_bytes});
    const u32 offset = segment.append(bytes.first(bytes.size() - (bins ? packed_bytes(0) : zf::unit_bytes)));
    shift_positions(segment.bytes.data(), segment.positions.back(), offset);
  }
  for (std::size_t slot = 0; slot < plan.children.size(); ++slot)
    lay_buffers(plan.children[slot], places.children[slot], origin, segment);
}

template <class Element>
Plan encode_elements(std::span<const u8> raw, const Plan& shape) {
  using Word = WordFor<Element>;
  if (sizeof(Element) == sizeof(Word) && reinterpret_cast<u64>(raw.data()) % sizeof(Word) == 0)
    return ShapeFollower::follow(shape,
                                 Numbers<Word>{{reinterpret_cast<const Word*>(raw.data()), shape.count}});
  return ShapeFollower::follow(shape, Numbers<Word>{widen_elements<Element>(raw)});
}

template <class Element>
void decode_elements(const Plan& plan, Inputs inputs, u8* out) {
  using Word = WordFor<Element>;
  if (sizeof(Element) == sizeof(Word) && reinterpret_cast<u64>(out) % sizeof(Word) == 0)
    return decode_numbers(plan, inputs, reinterpret_cast<Word*>(out));
  const TileDecoder<Word> decode = make_decoder<Word>(plan, inputs);
  TileArray<Word> words{};
  TileArray<Element> elements;
  for (u32 index = 0; index < tile_count(plan.count); ++index) {
    const Tile tile = tile_at(index, plan.count);
    decode(tile, words.data());
    std::ranges::copy(words, elements.begin());
    std::memcpy(out + tile.start * sizeof(Element), elements.data(), tile.count * sizeof(Element));
  }
}

}  // namespace

LooseSegment encode_plan_segment(std::span<const u8> raw, frames::Recipe recipe) {
  // Any offset but 0 tells the tables from the frame.
  constexpr u32 origin = sizeof(frames::Header);
  const u32 elements = raw.size() / recipe.width;
  LooseSegment segment{.record = {.recipe = recipe, .tables = origin}};
  const Plan plan = with_element(recipe.width, [&]<class Element>(Element) {
    return encode_elements<Element>(raw, segment_plan(segment.record, elements, 0));
  });
  fill_record(plan, segment.record);
  segment.bytes = Bytes(frames::PlanTables(recipe, 0, tile_count(elements), segment.record.bins).end, 0);
  segment.bytes.reserve(stored_bytes(plan));
  lay_buffers(plan, segment_plan(segment.record, elements, 0), origin, segment);
  return segment;
}

void decode_plan_segment(std::span<const u8> frame, const frames::Record& record, std::span<u8> raw) {
  const u32 elements = raw.size() / record.recipe.width;
  require_intact(record.bins <= frames::segment_bytes &&
                     frames::PlanTables(record.recipe, 0, tile_count(elements), record.bins).end <=
                         frame.size() - record.tables,
                 "a segment's tables are out of range");
  const Plan plan = segment_plan(record, elements, frame.size());
  validate_plan(plan);
  const std::array inputs{Input{.bytes = frame.data()}};
  with_element(record.recipe.width,
               [&]<class Element>(Element) { decode_elements<Element>(plan, inputs, raw.data()); });
}

}  // namespace zipflow::detail
