// Only a parent that looks entries up may have this leaf, and encodings/tables.cpp serves it.
#include "encodings/shared/shared.hpp"

#include "encodings/encoding.hpp"

namespace zipflow::detail {

Plan shared_plan(std::shared_ptr<const SharedTable> table, Kind kind) {
  return {.encoding = is_word(kind) ? shared_numbers_id : shared_strings_id,
          .kind = kind,
          .shared = std::move(table)};
}

Encoding shared_encoding() {
  return {{.id = shared_numbers_id, .name = "shared", .rank = Rank::link, .parameters = 1}, Family::numbers};
}

Encoding shared_strings_encoding() {
  return {{.id = shared_strings_id, .name = "shared", .rank = Rank::link, .parameters = 2}, Family::strings};
}

}  // namespace zipflow::detail
