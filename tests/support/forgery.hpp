// A file taken apart, to be changed and put together with the right checksums.
#pragma once

#include "base/checksum.hpp"
#include "format/container.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {

class Forgery {
 public:
  explicit Forgery(const Packed& packed)
      : footer(read_container(packed.size(), [&](u64 offset, std::span<u8> out) {
          std::copy_n(reinterpret_cast<const u8*>(packed.data()) + offset, out.size(), out.data());
        })) {
    const auto* first = reinterpret_cast<const u8*>(packed.data());
    const u64 footer_end = packed.size() - trailer_size;
    body.assign(first, first + footer_end - load_at<u64>(first + footer_end));
  }

  Chunk& chunk(u64 column) { return footer.row_groups[0].columns[column]; }

  std::vector<Plan*> nodes(u64 column) {
    std::vector<Plan*> found;
    for_each_plan(chunk(column).array, [&](Plan& root) { found.push_back(&root); });
    for (std::size_t i = 0; i < found.size(); ++i) {
      for (Plan& child : found[i]->children) found.push_back(&child);
    }
    return found;
  }

  Packed seal() {
    const auto mend = [&](Chunk& any) { any.checksum = checksum({body.data() + any.offset, any.size}); };
    for (RowGroup& group : footer.row_groups) std::ranges::for_each(group.columns, mend);
    std::ranges::for_each(footer.dictionaries, mend);
    std::ranges::for_each(footer.tables, mend, &TableChunk::chunk);
    const Bytes ending = write_ending(footer);
    Packed packed(body.size() + ending.size());
    std::memcpy(packed.data(), body.data(), body.size());
    std::memcpy(&packed[body.size()], ending.data(), ending.size());
    return packed;
  }

  Footer footer;
  Block body;
};

inline u64 damaged_number(Random& random, u64 value) {
  const u64 choices[] = {0, value - 1, value + 1, value ^ u64{1} << random.below(32), max_count, ~u64{0}};
  return random.pick(choices);
}

// Buffers are picked evenly, so the small tables that steer a decoder are hit as often as the values.
inline void damage_a_buffer(Forgery& file, Random& random, u64 column = 0) {
  std::vector<const Buffer*> buffers;
  for (const Plan* node : file.nodes(column)) {
    for (const Buffer& buffer : node->buffers) {
      if (buffer.size > 0) buffers.push_back(&buffer);
    }
  }
  if (buffers.empty()) return;
  const Buffer& buffer = *random.pick(buffers);
  u8* bytes = &file.body[file.chunk(column).offset + buffer.offset];
  const u64 place = random.below(buffer.size);
  if (random.one_in(5)) {
    std::memset(bytes + place, random.one_in(2) ? 0 : 0xff, buffer.size - place);
  } else if (random.one_in(2)) {
    bytes[place] ^= 1 << random.below(8);
  } else {
    u8* word = bytes + place / 4 * 4;
    store_at<u32>(word, damaged_number(random, load_at<u32>(word)));
  }
}

// Changes a number wherever it appears, so that the lie is consistent enough to reach the decoders.
inline void damage_a_number(Forgery& file, Random& random) {
  std::vector<u64*> all{&file.footer.row_groups[0].rows, &file.chunk(0).array.length};
  for (ArrayPlan& child : file.chunk(0).array.children) all.push_back(&child.length);
  for (Plan* node : file.nodes(0)) {
    all.push_back(&node->count);
    if (!is_word(node->kind)) all.push_back(&node->total);
    for (u64& parameter : node->parameters) all.push_back(&parameter);
    for (Buffer& buffer : node->buffers) all.push_back(&buffer.size);
  }
  const u64 truth = *random.pick(all);
  const u64 lie = damaged_number(random, truth);
  for (u64* number : all) {
    if (*number == truth) *number = lie;
  }
}

// Counts how loads of forged files end. The memory limit stops a forged count from taking gigabytes.
struct Outcomes {
  u64 refused_at_open = 0;
  u64 refused_by_decoders = 0;
  u64 loaded = 0;

  Verdict load(const Packed& forged, Device device) {
    std::optional<Table> table;
    if (error_of([&] { table = Table::open(forged); })) {
      ++refused_at_open;
      return Verdict(true);
    }
    Data data;
    const std::optional<Error> error = error_of(
        [&] { data = read_batch(table.value().load({.device = device, .memory_limit = 16 * mebibyte})); });
    if (error) {
      ++refused_by_decoders;
      return Verdict(error->code() == ErrorCode::corrupt || error->code() == ErrorCode::out_of_memory)
             << error->what();
    }
    ++loaded;
    // Arrays with no buffers can claim billions of rows at no cost, which would take long to walk.
    if (data.length < mebibyte) row_hashes(data);
    // One back end may refuse what another never reads, but they never give different answers.
    Data on_cpu;
    if (device == Device::cpu() || error_of([&] { on_cpu = load_on_cpu(table.value()); }))
      return Verdict(true);
    return same_bytes(data, on_cpu);
  }
};

}  // namespace zipflow::testing
