#include "scan/key_sets.hpp"

namespace zipflow::detail::scans {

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

std::vector<Scalar> constants_with_keys(const Job& job,
                                        const std::function<const void*(const KeySet&)>& place) {
  using simt::KeyTable;
  std::vector<Scalar> constants = job.program().constants;
  for (const auto& [index, name] : job.program().key_sets) {
    const KeySet& keys = job.query.keys.at(name);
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

}  // namespace zipflow::detail::scans
