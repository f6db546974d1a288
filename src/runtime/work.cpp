#include "runtime/work.hpp"

#include "encodings/cost.hpp"
#include "encodings/registry.hpp"
#include "encodings/tables.hpp"
#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

using Form = Part::Form;

// An array of one chunk, and where it starts in the array that joins them.
struct Member {
  const ArrayPlan* array;
  std::size_t task;
  u64 start = 0;
};

using Members = std::vector<Member>;

class WorkBuilder {
 public:
  WorkBuilder(const Footer& footer, std::span<const Fetch> fetches, const OutputMemory& memory)
      : footer_(footer), memory_(memory) {
    work_.tasks.reserve(fetches.size());
    for (const Fetch& fetch : fetches) add_task(fetch);
  }

  Work without_columns() && { return std::move(work_); }

  OutputArray only_chunk() && {
    const ChunkPlace& place = work_.tasks.front().place;
    Field field = *place.column;
    return join(field, {{&place.chunk->array, 0}});
  }

  Work build(const Selection& selection, std::span<const Fetch> fetches, const DecodedTables& decoded) && {
    work_.schema = selection.schema;
    work_.output.buffers.resize(1);

    for (const u32 group : selection.row_groups) work_.output.length += footer_.row_groups[group].rows;
    std::vector<Members> members = link_row_groups(selection, fetches, decoded);
    for (std::size_t i = 0; i < members.size(); ++i) {
      column_ = &footer_.schema.children[selection.columns[i]];
      work_.output.children.push_back(join(work_.schema.children[i], std::move(members[i])));
    }
    return std::move(work_);
  }

 private:
  void add_task(const Fetch& fetch) {
    const u32 task = work_.tasks.size();
    std::vector<TaskInput>& inputs = work_.tasks.emplace_back(ChunkTask{fetch.place}).inputs;
    inputs.reserve(1 + fetch.chunk().needs.size());
    inputs.push_back({fetch.place.is_in_row_group() ? fetch.index : 0, task});
    work_.stored_bytes += fetch.chunk().size;
    if (fetch.place.row_group == ChunkPlace::dictionary) dictionary_tasks_[fetch.index] = task;
    if (!fetch.is_table()) return;

    const TableChunk& table = footer_.tables[fetch.index];
    table_tasks_[fetch.index] = task;
    work_.tables[fetch.index] = allocate(decoded_table_bytes(table.plan(), table.slot)).memory;
    add_part({nullptr, task}, {&table.plan(), Form::table, word_size(table.plan()),
                               work_.tables[fetch.index].get(), table.slot});
  }

  // Returns the chunks of each chosen column.
  std::vector<Members> link_row_groups(const Selection& selection, std::span<const Fetch> fetches,
                                       const DecodedTables& decoded) {
    std::vector<std::vector<u32>> tasks_of_group(selection.row_groups.size());
    for (u32 task = 0; task < fetches.size(); ++task) {
      if (fetches[task].place.is_in_row_group()) tasks_of_group[fetches[task].selected_group].push_back(task);
    }
    std::vector<Members> members(selection.columns.size());
    std::vector<u32> task_of_column(footer_.schema.children.size());
    for (const std::vector<u32>& tasks : tasks_of_group) {
      for (const u32 task : tasks) task_of_column[fetches[task].index] = task;
      for (std::size_t i = 0; i < members.size(); ++i) {
        const u32 task = task_of_column[selection.columns[i]];
        members[i].push_back({&work_.tasks[task].chunk().array, task});
        link_inputs(task, task_of_column, decoded);
      }
    }
    return members;
  }

  void link_inputs(u32 task, std::span<const u32> task_of_column, const DecodedTables& decoded) {
    std::vector<TaskInput>& inputs = work_.tasks[task].inputs;
    inputs.resize(1);  // a column may be chosen twice
    for (const u32 input : work_.tasks[task].chunk().needs) {
      const u32 index = input - first_table_input;
      if (input < first_table_input) {
        inputs.push_back({input, task_of_column[input]});
      } else if (table_tasks_.contains(index)) {
        inputs.push_back({input, table_tasks_[index], work_.tables[index].get()});
      } else {
        const TableChunk& table = footer_.tables[index];
        if (work_.tables.emplace(index, decoded.at(index)).second)
          work_.allocated_bytes += padded(decoded_table_bytes(table.plan(), table.slot));
        inputs.push_back({input, task, work_.tables[index].get()});
      }
    }
  }

  void add_part(const Member& member, const Part& part) {
    ChunkTask& task = work_.tasks[member.task];
    task.parts.push_back(part);
    task.output_bytes += part.plan->count * part.width + part.plan->total;
  }

  OutputBuffer allocate(u64 size) {
    work_.allocated_bytes += padded(size);
    return {memory_.on_device(padded(size)), size};
  }

  u8* add_buffer(OutputArray& out, u64 size) { return out.buffers.emplace_back(allocate(size)).memory.get(); }

  u8* add_bitmap(OutputArray& out) {
    u8* bitmap = add_buffer(out, divide_up(out.length, 8));
    work_.to_clear.emplace_back(bitmap, align_up(out.buffers.back().size, sizeof(u32)));
    return bitmap;
  }

  u64 entries_of(const Field& field) const {
    return footer_.dictionaries[field.dictionary_index].array.length;
  }

  OutputArray join(Field& field, Members members) {
    OutputArray out;
    for (Member& member : members) {
      member.start = std::exchange(out.length, out.length + member.array->length);
      out.nulls += member.array->nulls;
    }
    const Layout layout = field.type.layout;
    if (field.has_dictionary() && entries_of(field) == 0) {
      out.nulls = out.length;  // whatever the plans say, no index can be valid
      add_bitmap(out);
    } else if (layout != Layout::null) {
      join_validity(out, members);
    }
    if (layout == Layout::boolean) {
      u8* bitmap = add_bitmap(out);
      for (const Member& member : members)
        add_part(member, {member.array->values.data(), Form::bits, 0, bitmap, member.start});
    } else if (layout == Layout::number) {
      join_numbers(out, field, members);
    } else if (layout == Layout::fixed_binary) {
      u8* bytes = add_buffer(out, out.length * field.type.width);
      for (const Member& member : members) {
        add_part(member, {.plan = member.array->values.data(),
                          .form = Form::bytes,
                          .bytes = bytes + member.start * field.type.width});
      }
    } else if (layout == Layout::binary || layout == Layout::list) {
      join_offsets(out, field, members);
    } else if (layout == Layout::view) {
      join_views(out, members);
    }

    for (std::size_t i = 0; i < field.children.size(); ++i) {
      Members children = members;
      for (Member& child : children) child.array = &child.array->children[i];
      out.children.push_back(join(field.children[i], std::move(children)));
    }
    const auto fetched = dictionary_tasks_.find(field.dictionary_index);
    if (field.has_dictionary() && fetched != dictionary_tasks_.end()) {
      const Chunk& chunk = footer_.dictionaries[field.dictionary_index];
      out.dictionary.push_back(join(field.dictionary[0], {{&chunk.array, fetched->second}}));
    }
    return out;
  }

  void join_validity(OutputArray& out, const Members& members) {
    if (out.nulls == 0) {
      out.buffers.emplace_back();
      return;
    }
    u8* bitmap = add_bitmap(out);
    const u32 constant = find_encoding("constant", Family::numbers)->id;
    for (const Member& member : members) {
      const ArrayPlan& array = *member.array;
      const Plan& plan =
          array.validity ? *array.validity
                         : work_.all_valid.emplace_back(Plan{constant, Kind::word32, array.length, 0, {1}});
      add_part(member, {&plan, Form::bits, 0, bitmap, member.start});
    }
  }

  void join_numbers(OutputArray& out, const Field& field, const Members& members) {
    const u32 width = field.type.width;
    u8* values = add_buffer(out, out.length * width);
    // Nulls hold index 0 even where the dictionary is empty.
    const u64 limit =
        field.has_dictionary() ? std::clamp<u64>(entries_of(field), 1, field.most_entries()) : 0;
    for (const Member& member : members) {
      const std::vector<Plan>& words = member.array->values;
      ChunkTask& task = work_.tasks[member.task];
      if (member.array == &task.chunk().array) task.decoded = {values + member.start * width, width};
      for (std::size_t word = 0; word < words.size(); ++word) {
        add_part(member, {.plan = &words[word],
                          .form = words.size() == 1 ? Form::numbers : Form::word,
                          .width = width,
                          .out = values + member.start * width + word * sizeof(u64),
                          .limit = limit});
      }
    }
  }

  void widen_offsets(Field& field) {
    work_.widened = true;
    if (!field.widen_offsets()) work_.overflowing_column = column_;
  }

  void join_offsets(OutputArray& out, Field& field, const Members& members) {
    u64 total = 0;
    for (const Member& member : members) total += member.array->values[0].total;
    if (total > max_count && field.type.width == sizeof(u32)) widen_offsets(field);
    const u32 width = field.type.width;
    u8* offsets = add_buffer(out, (out.length + 1) * width);
    if (out.length == 0) work_.to_clear.emplace_back(offsets, width);
    u8* bytes = field.type.layout == Layout::binary ? add_buffer(out, total) : nullptr;
    u64 base = 0;
    for (const Member& member : members) {
      const Plan& plan = member.array->values[0];
      add_part(member, {&plan, Form::offsets, width, offsets + member.start * width, base,
                        bytes != nullptr ? bytes + base : nullptr});
      base += plan.total;
    }
  }

  // Each chunk's bytes are a data buffer, and all of those are one block.
  void join_views(OutputArray& out, const Members& members) {
    u8* views = add_buffer(out, out.length * view_bytes);
    u64 total = 0;
    for (const Member& member : members) total += align_up(member.array->values[0].total, memory_alignment);
    const Memory block = allocate(total).memory;
    const u64 sizes_bytes = members.size() * sizeof(u64);
    const Memory sizes = memory_.on_host_too(std::max<u64>(sizes_bytes, 1));
    u8* bytes = block.get();
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Plan& plan = members[i].array->values[0];
      add_part(members[i], {&plan, Form::views, view_bytes, views + members[i].start * view_bytes, i, bytes});
      out.buffers.push_back({Memory(block, bytes), plan.total});
      store_at(sizes.get() + i * sizeof(u64), plan.total);
      bytes += align_up(plan.total, memory_alignment);
    }
    out.buffers.push_back({sizes, sizes_bytes});
  }

  const Footer& footer_;
  const OutputMemory& memory_;
  const Field* column_ = nullptr;
  // By index.
  std::map<u32, u32> table_tasks_;
  std::map<u32, u32> dictionary_tasks_;
  Work work_;
};

}  // namespace

double ChunkTask::decode_time() const {
  double time = static_cast<double>(output_bytes) / write_speed;
  for (const Part& part : parts) time += effort(*part.plan).decode_time;
  return time;
}

void Work::add_graph(std::function<void(Graph&)> lower) {
  tasks.emplace_back().lower_more = [lower = std::move(lower)](Graph& graph,
                                                               const std::function<void()>& launch) {
    lower(graph);
    launch();
  };
}

std::vector<u32> in_rounds(const Work& work, std::size_t first, std::size_t end) {
  std::vector<std::pair<u32, u32>> rounds;
  for (u32 task = first; task < end; ++task) rounds.emplace_back(work.tasks[task].round(), task);
  std::ranges::sort(rounds);
  std::vector<u32> tasks(rounds.size());
  std::ranges::transform(rounds, tasks.begin(), [](std::pair<u32, u32> entry) { return entry.second; });
  return tasks;
}

Work lay_out_work(const Footer& footer, const Selection& selection, std::span<const Fetch> fetches,
                  const DecodedTables& decoded, const OutputMemory& memory) {
  return WorkBuilder(footer, fetches, memory).build(selection, fetches, decoded);
}

Work lay_out_tables(const Footer& footer, std::span<const Fetch> fetches, const OutputMemory& memory) {
  return WorkBuilder(footer, fetches, memory).without_columns();
}

Work lay_out_work(const Footer& footer, const Selection& selection, const OutputMemory& memory) {
  return lay_out_work(footer, selection, list_fetches(footer, selection), {}, memory);
}

OutputMemory no_memory() {
  return {[](u64) { return Memory(Memory(), reinterpret_cast<u8*>(memory_alignment)); }, allocate_host};
}

Work sketch_work(const Footer& footer, const Selection& selection) {
  return lay_out_work(footer, selection, no_memory());
}

u64 raw_bytes(const Footer& footer, u32 column, u32 row_group) {
  const Chunk& chunk = footer.row_groups[row_group].columns[column];
  const Fetch fetch{{&chunk, &footer.schema.children[column], row_group}, column};
  return buffer_bytes(WorkBuilder(footer, {&fetch, 1}, no_memory()).only_chunk());
}

}  // namespace zipflow::detail
