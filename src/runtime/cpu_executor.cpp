#include "runtime/cpu_executor.hpp"

#include <numeric>

#include "base/stop.hpp"
#include "base/thread_pool.hpp"
#include "device/recorder.hpp"
#include "encodings/concatenate.hpp"
#include "encodings/registry.hpp"
#include "encodings/shared/shared.hpp"
#include "runtime/set_bits.hpp"
#include "runtime/view.hpp"

namespace zipflow::detail {
namespace {

using Form = Part::Form;

// Less than this decodes sooner than a thread starts.
constexpr u64 output_bytes_per_thread = 256 * kibibyte;

template <class T, class Store>
void for_each_tile(const Plan& plan, Inputs inputs, const Store& store) {
  const TileDecoder<T> decode = make_decoder<T>(plan, inputs);
  TileArray<T> values;
  for (u32 index = 0; index < tile_count(plan.count); ++index) {
    const Tile tile = tile_at(index, plan.count);
    decode(tile, values.data());
    store(u64{tile.start}, std::span<const T>(values.data(), tile.count));
  }
}

void decode_bits(const Part& part, Inputs inputs) {
  for_each_tile<u32>(*part.plan, inputs, [&](u64 start, std::span<const u32> values) {
    set_bits(part.out, part.first + start, values.size(), [&](u64 i) { return (values[i] & 1) != 0; });
  });
}

template <class Word>
void decode_narrow(const Part& part, Inputs inputs) {
  for_each_tile<u32>(*part.plan, inputs, [&](u64 start, std::span<const u32> values) {
    if (part.limit != 0) require_codes(values, part.limit);
    std::ranges::copy(values, reinterpret_cast<Word*>(part.out) + start);
  });
}

template <u32 Words>
void decode_wide(const Part& part, Inputs inputs) {
  for_each_tile<u64>(*part.plan, inputs, [&](u64 start, std::span<const u64> values) {
    u64* out = reinterpret_cast<u64*>(part.out) + start * Words;
    if (part.form == Form::word) {
      for (std::size_t i = 0; i < values.size(); ++i) out[i * Words] = values[i];
      return;
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      out[i * Words] = values[i];
      std::fill_n(out + i * Words + 1, Words - 1, u64{0} - (values[i] >> 63));
    }
  });
}

void decode_words(const Part& part, Inputs inputs) {
  const bool direct = part.limit == 0;
  switch (part.width) {
    case 1:
      return decode_narrow<u8>(part, inputs);
    case 2:
      return decode_narrow<u16>(part, inputs);
    case 4:
      return direct ? decode_numbers(*part.plan, inputs, reinterpret_cast<u32*>(part.out))
                    : decode_narrow<u32>(part, inputs);
    case 8:
      return direct ? decode_numbers(*part.plan, inputs, reinterpret_cast<u64*>(part.out))
                    : decode_narrow<u64>(part, inputs);
    case 16:
      return decode_wide<2>(part, inputs);
    default:
      return decode_wide<4>(part, inputs);
  }
}

void write_views(const Part& part, std::span<const u32> ends) {
  u32 begin = 0;
  u8* view = part.out;
  for (const u32 end : ends) {
    store_view(view, part.bytes, part.plan->total, begin, end - begin, part.first);
    view += view_bytes;
    begin = end;
  }
}

bool decodes_in_place(const Part& part) { return part.form == Form::offsets && part.width == sizeof(u32); }

void decode_strings(const Part& part, Inputs inputs) {
  if (decodes_in_place(part)) {
    return decode_ranges(*part.plan, inputs,
                         {reinterpret_cast<u32*>(part.out) + 1, static_cast<u32>(part.first), part.bytes});
  }
  Array<u32> ends(part.plan->count);
  decode_ranges(*part.plan, inputs, {ends.data(), 0, part.bytes});
  if (part.form == Form::views) write_views(part, ends);
  if (part.form == Form::offsets) {
    std::ranges::transform(ends, reinterpret_cast<u64*>(part.out) + 1,
                           [&](u32 end) { return part.first + end; });
  }
}

void decode_part(const Part& part, Inputs inputs) {
  if (part.form == Form::table) return decode_table(*part.plan, part.first, inputs, part.out);
  if (part.form == Form::bits) return decode_bits(part, inputs);
  is_word(part.plan->kind) ? decode_words(part, inputs) : decode_strings(part, inputs);
}

void run_task(const Source& source, const Work& work, const ChunkTask& task, Recorder* recorder) {
  if (task.parts.empty()) return;
  std::vector<Bytes> copies;
  std::vector<Input> inputs;
  for (const TaskInput& input : task.inputs) {
    const ChunkTask& owner = work.tasks[input.task];
    if (input.table != nullptr) {
      inputs.push_back({input.id, input.table});
    } else if (source.is_readable(owner.chunk())) {
      inputs.push_back({input.id, source.address(owner.chunk()), owner.decoded});
    } else {
      const HostSpan span(Activity::read, owner.chunk().size, recorder);
      u8* copy = copies.emplace_back(owner.chunk().size).data();
      at_place(owner.place, [&] { source.read(owner.chunk(), copy); });
      inputs.push_back({input.id, copy, owner.decoded});
    }
  }
  const HostSpan span(Activity::decode, task.output_bytes, recorder);
  at_place(task.place, [&] {
    for (const Part& part : task.parts) decode_part(part, inputs);
  });
}

u64 table_bytes(const Plan& plan) {
  u64 bytes = plan.target == nullptr ? 0 : table_bytes(*plan.target);
  for (std::size_t slot = 0; slot < plan.children.size(); ++slot) {
    const Plan& child = plan.children[slot];
    if (encoding_of(plan).children[slot].tiling == Child::table && !is_shared(child))
      bytes += child.count * sizeof(u64) + child.total;
    bytes += table_bytes(child);
  }
  return bytes;
}

unsigned useful_threads(const Work& work, unsigned threads) {
  return std::min<u64>(thread_count(threads), 1 + work.allocated_bytes / output_bytes_per_thread);
}

}  // namespace

void run_on_cpu(const Source& source, const Work& work, const LoadOptions& options) {
  const HostSpan queueing(Activity::queue);
  Recorder* const recorder = Recorder::current();
  for (const std::span<u8> block : work.to_clear) std::ranges::fill(block, 0);
  // A chunk writes where its values end. The first start is the only one that is no other value's end.
  for (const ChunkTask& task : work.tasks) {
    for (const Part& part : task.parts) {
      if (part.form == Form::offsets && part.first == 0) std::fill_n(part.out, part.width, 0);
    }
  }

  ThreadPool pool(useful_threads(work, options.threads));
  const std::vector<u32> order = in_rounds(work, 0, work.tasks.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && work.tasks[order[end]].round() == work.tasks[order[first]].round()) ++end;
    const auto round = pool.start(end - first, [&](std::size_t i) {
      throw_if_stopped(options.stop);
      run_task(source, work, work.tasks[order[first + i]], recorder);
    });
    in_span(Activity::wait, [&] { pool.wait(*round); });
  }
}

u64 cpu_working_bytes(const Source& source, const Work& work, unsigned threads) {
  std::vector<u64> needs;
  for (const ChunkTask& task : work.tasks) {
    u64 largest = 0;
    for (const Part& part : task.parts) {
      const u64 ends =
          is_word(part.plan->kind) || decodes_in_place(part) ? 0 : part.plan->count * sizeof(u32);
      largest = std::max(largest, ends + table_bytes(*part.plan));
    }
    for (const TaskInput& input : task.inputs) {
      const Chunk& chunk = work.tasks[input.task].chunk();
      if (input.table == nullptr && !source.is_readable(chunk)) largest += chunk.size;
    }
    needs.push_back(largest);
  }
  std::ranges::sort(needs, std::greater());
  needs.resize(std::min<std::size_t>(needs.size(), useful_threads(work, threads)));
  return std::reduce(needs.begin(), needs.end());
}

}  // namespace zipflow::detail
