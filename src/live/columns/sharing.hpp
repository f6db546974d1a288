// What the parts of a joined array refer to, each thing once: the entries of dictionaries, and the data of
// views.
#pragma once

#include "live/columns/rewrites.hpp"

namespace zipflow::detail {

struct SharedEntries {
  std::vector<ArrayShape> values;         // the parts of the joined dictionary
  std::vector<Renumbering> renumberings;  // by part of the indices
};

// Dictionaries that differ are merged as `pack` merges them.
SharedEntries share_entries(const Field& field, std::span<const ArrayShape> parts,
                            const std::stop_token& stop);

struct SharedViewData {
  std::vector<HeldBuffer> buffers;
  std::vector<Renumbering> renumberings;  // by part of the views
};

SharedViewData share_view_data(const Type& type, std::span<const ArrayShape> parts);

}  // namespace zipflow::detail
