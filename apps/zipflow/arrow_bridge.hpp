// Where Arrow C++ meets the rest of the command: its statuses become exceptions, and ZipFlow's C structs its
// objects.
#pragma once

#include <arrow/c/bridge.h>
#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/result.h>
#include <arrow/type.h>

#include <algorithm>
#include <functional>
#include <memory>

#include "errors.hpp"
#include "zipflow/table.hpp"

namespace zipflow::cli {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;
using TypePtr = std::shared_ptr<arrow::DataType>;

// A table that is read a batch at a time. `next` gives null at the end.
struct BatchSource {
  SchemaPtr schema;
  std::function<BatchPtr()> next;
};

// The most that readers aim to put in a batch.
inline constexpr std::int64_t batch_rows = 65536;
inline constexpr std::int64_t batch_bytes = 16 << 20;

// The batches of `count` sources in turn, each opened when the one before it has ended and been closed.
inline std::function<BatchPtr()> chain(std::size_t count, std::function<BatchSource(std::size_t)> open) {
  return [count, open = std::move(open), opened = std::size_t{0}, current = BatchSource{}]() mutable {
    for (;;) {
      if (BatchPtr batch = current.next ? current.next() : nullptr) return batch;
      current = {};
      if (opened == count) return BatchPtr();
      current = open(opened++);
    }
  };
}

inline BatchSource with_place(const std::string& place, BatchSource source) {
  return {source.schema, [place, next = std::move(source.next)] { return at_place(place, next); }};
}

inline void check(const arrow::Status& status) {
  if (status.ok()) return;
  std::string message = status.message();
  message.erase(message.find_last_not_of('\n') + 1);
  std::replace(message.begin(), message.end(), '\n', ' ');
  fail("{}", message);
}

template <class T>
T unwrap(arrow::Result<T> result) {
  check(result.status());
  return result.MoveValueUnsafe();
}

// Of a Table, a Batch or a BatchReader.
template <class Exporter>
SchemaPtr import_schema(const Exporter& exporter) {
  ArrowSchema schema;
  exporter.export_schema(&schema);
  return unwrap(arrow::ImportSchema(&schema));
}

// Shares the memory of a batch on the CPU, and copies one on a GPU.
inline BatchPtr import_batch(const Batch& batch, const SchemaPtr& schema) {
  ArrowDeviceArray exported;
  batch.to_cpu().export_array(&exported);
  return unwrap(arrow::ImportRecordBatch(&exported.array, schema));
}

inline TypePtr storage_type(const TypePtr& type) {
  if (type->id() != arrow::Type::EXTENSION) return type;
  return static_cast<const arrow::ExtensionType&>(*type).storage_type();
}

}  // namespace zipflow::cli
