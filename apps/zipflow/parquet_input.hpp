// Reading a Parquet file as record batches.
#pragma once

#include <arrow/io/interfaces.h>

#include "arrow_bridge.hpp"

namespace zipflow::cli {

// The batches are the same at any number of threads, and memory does not grow with the file.
BatchSource open_parquet(const std::shared_ptr<arrow::io::RandomAccessFile>& file, unsigned threads);

}  // namespace zipflow::cli
