#include "scan/key_sets.hpp"

#include "runtime/loader.hpp"

namespace zipflow::detail::scans {
namespace {

const void* place_on_host(const KeySet& keys, const Job& job, std::vector<Memory>& memory) {
  const u64 bytes = key_set_bytes(keys);
  const void* data = keys.data;
  Memory copy;
  if (const Residence residence = Card::locate(data); bytes > 0 && residence.kind == Residence::device) {
    copy = job.budget.allocate(bytes);
    Gpu& gpu = card_for(Device::cuda(residence.index))->gpu();
    StreamGuard copying(gpu, job.options.stream);
    gpu.copy(copy.get(), keys.data, bytes, job.options.stream);
    copying.finish();
    data = copy.get();
  }
  if (!is_list(keys)) {
    memory.push_back(copy);
    return data;
  }
  const u64 count = key_slots(keys);
  auto* slots =
      reinterpret_cast<zf::u64*>(memory.emplace_back(job.budget.allocate((count + 1) * sizeof(u64))).get());
  std::fill_n(slots, count + 1, 0);
  const auto replace = [](zf::u64* slot, zf::u64 expected, zf::u64 value) {
    return *slot == expected ? std::exchange(*slot, value) : *slot;
  };
  for (u64 i = 0; i < keys.count; ++i)
    simt::KeyTable::insert(slots, count,
                           keys.form == KeySet::Form::int64 ? load_at<i64>(data, i) : load_at<i32>(data, i),
                           replace);
  return slots;
}

}  // namespace

void check_key_set(const KeySet& keys) {
  if (!is_list(keys) && keys.form != KeySet::Form::bitmap && keys.form != KeySet::Form::mask)
    fail(ErrorCode::invalid_argument, "their form is unknown");
  if (keys.count > (is_list(keys) ? max_count : max_array_count))
    fail(ErrorCode::unsupported, "{} are too many", keys.count);
  if (keys.count == 0) return;
  if (keys.data == nullptr) fail(ErrorCode::invalid_argument, "their address is null");
  if (is_list(keys) && reinterpret_cast<u64>(keys.data) % (key_set_bytes(keys) / keys.count) != 0)
    fail(ErrorCode::invalid_argument, "they are not aligned to their size");
}

u64 key_set_bytes(const KeySet& keys) {
  if (is_list(keys)) return keys.count * (keys.form == KeySet::Form::int64 ? sizeof(i64) : sizeof(i32));
  return keys.form == KeySet::Form::bitmap ? divide_up(keys.count, 8) : keys.count;
}

std::vector<Scalar> constants_with_keys(const Program& program, const Query& query,
                                        const std::function<const void*(const KeySet&)>& place) {
  using simt::KeyTable;
  std::vector<Scalar> constants = program.constants;
  for (const auto& [index, name] : program.key_sets) {
    const KeySet& keys = query.keys.at(name);
    const KeyTable table{
        at_place([&name = name] { return "the keys " + in_quotes(name); }, [&] { return place(keys); }),
        is_list(keys) ? key_slots(keys) : keys.count, keys.first,
        is_list(keys)                     ? KeyTable::hashed
        : keys.form == KeySet::Form::mask ? KeyTable::mask
                                          : KeyTable::bitmap};
    constants[index] = std::string(reinterpret_cast<const char*>(&table), sizeof table);
  }
  return constants;
}

std::vector<Scalar> constants_on_host(const Program& program, const Job& job, std::vector<Memory>& memory) {
  return constants_with_keys(program, job.query,
                             [&](const KeySet& keys) { return place_on_host(keys, job, memory); });
}

}  // namespace zipflow::detail::scans
