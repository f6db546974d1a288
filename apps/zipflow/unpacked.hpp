// A file that was never packed, read into memory so that `load` can transfer it any number of times.
#pragma once

#include "commands.hpp"
#include "input.hpp"
#include "zipflow/transfer.hpp"

namespace zipflow::cli {

struct UnpackedTable {
  // Keeps only the chosen columns. `notes` receives a line for each guess that reading CSV took.
  UnpackedTable(const LoadArguments& arguments, std::vector<std::string>& notes);

  Batch transfer(const LoadOptions& options) const;

  SchemaPtr schema;
  std::vector<BatchPtr> batches;
};

}  // namespace zipflow::cli
