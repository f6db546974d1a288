// Scans of tables and of Arrow data, and the keys that they look among.
#include <cstring>
#include <utility>

#include "load_request.hpp"
#include "memory.hpp"

namespace zipflow::python {
namespace {

// A query, with whatever keeps its keys in memory.
struct HeldQuery {
  Query query;
  std::vector<Memory> keys;

  void add_keys(const std::string& name, int form, const Memory& memory, std::uint64_t count) {
    query.keys[name] = {static_cast<KeySet::Form>(form), keys.emplace_back(memory).data, count};
  }
};

template <class Key>
Memory widen(const Memory& narrow) {
  const auto wide = std::make_shared<std::vector<std::int64_t>>(narrow.size / sizeof(Key));
  for (std::size_t k = 0; k < wide->size(); ++k) {
    Key key;
    std::memcpy(&key, narrow.data + k * sizeof key, sizeof key);
    if (!std::in_range<std::int64_t>(key))
      throw Error(ErrorCode::invalid_argument, std::to_string(key) + " does not fit int64");
    (*wide)[k] = key;  // NOLINT(bugprone-signed-char-misuse): a number
  }
  return {wide, reinterpret_cast<std::byte*>(wide->data()), wide->size() * sizeof(std::int64_t)};
}

// From integers in host memory that are neither int32 nor int64.
Memory widen_keys(const Memory& keys, unsigned width, bool is_signed) {
  return without_gil([&] {
    if (width == 1) return is_signed ? widen<std::int8_t>(keys) : widen<std::uint8_t>(keys);
    if (width == 2) return is_signed ? widen<std::int16_t>(keys) : widen<std::uint16_t>(keys);
    return width == 4 ? widen<std::uint32_t>(keys) : widen<std::uint64_t>(keys);
  });
}

ArrowData scan_table(const Table& table, const HeldQuery& held, const LoadRequest& request) {
  return without_gil([&] { return request.lend(scan(table, held.query, request.options)); }, request.stop);
}

Feed scan_in_batches(const Table& table, const HeldQuery& held, const LoadRequest& request,
                     nb::handle stream_owner) {
  const auto kept = std::make_shared<const HeldQuery>(held);
  BatchReader reader =
      without_gil([&] { return scan_batches(table, kept->query, request.options); }, request.stop);
  return request.lend(std::move(reader), stream_owner, kept);
}

ArrowData scan_arrow(const ArrowData& data, const HeldQuery& held, const LoadRequest& request) {
  return without_gil(
      [&] { return request.lend(scan(*data.schema.root, *data.array, held.query, request.options)); },
      request.stop);
}

}  // namespace

void bind_scan(nb::module_& module) {
  nb::class_<HeldQuery>(module, "Query").def("add_keys", &HeldQuery::add_keys);
  module.def("query", [](std::string select, std::string where, std::string group_by) {
    return HeldQuery{{std::move(select), std::move(where), std::move(group_by)}};
  });
  module.def("widen_keys", widen_keys);
  module.def("scan", scan_table);
  module.def("scan_batches", scan_in_batches, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  module.def("scan_arrow", scan_arrow);
}

}  // namespace zipflow::python
