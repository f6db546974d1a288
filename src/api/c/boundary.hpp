// What every C function does on its way in and out: it clears its outputs, checks its pointers, reads or
// fills in structs of any release, and turns exceptions into a status.
#pragma once

#include <cstddef>
#include <span>

#include "base/error.hpp"
#include "base/numbers.hpp"
#include "zipflow/zipflow.h"

namespace zipflow::detail::c {

// For the C functions, which are outside any namespace.
using detail::fail;
using detail::u64;

template <class Struct>
concept SizeTagged = requires(Struct tagged) {
  tagged.struct_size;
};

// Only within a `catch`.
zipflow_status report_exception(zipflow_error* error) noexcept;

void clear_tagged(void* given) noexcept;

template <class Output>
void clear(Output* output) noexcept {
  if (output == nullptr) return;
  if constexpr (SizeTagged<Output>) {
    clear_tagged(output);
  } else {
    *output = {};
  }
}

// The body of a C function. `work` sets the outputs last, so that they are still clear if it throws.
template <class Work, class... Outputs>
zipflow_status guarded(zipflow_error* error, const Work& work, Outputs*... outputs) noexcept {
  (clear(outputs), ...);
  try {
    work();
  } catch (...) {
    return report_exception(error);
  }
  if (error != nullptr) error->message[0] = '\0';
  return ZIPFLOW_OK;
}

[[noreturn]] void fail_null(const char* name);

template <class Pointer>
Pointer required(Pointer pointer, const char* name) {
  if (pointer == nullptr) fail_null(name);
  return pointer;
}

template <class Item>
std::span<Item> items_at(Item* first, u64 count, const char* name) {
  if (count > PTRDIFF_MAX / sizeof(Item))
    fail(ErrorCode::invalid_argument, "'{}' cannot have a length of {}", name, count);
  return {count == 0 ? first : required(first, name), count};
}

inline std::span<const std::byte> bytes_at(const void* data, u64 bytes, const char* name) {
  return items_at(static_cast<const std::byte*>(data), bytes, name);
}

inline std::span<std::byte> bytes_at(void* data, u64 bytes, const char* name) {
  return items_at(static_cast<std::byte*>(data), bytes, name);
}

void read_tagged(const void* given, std::span<std::byte> known, u64 first_release_size);
void require_struct_size(u64 struct_size);
void write_tagged(std::span<const std::byte> known, void* given) noexcept;

// How much of a struct whose `struct_size` is 0 is surely there. One that grows must specialise this.
template <SizeTagged Struct>
constexpr u64 first_release_size = sizeof(Struct);

// Fields that the caller's release lacks are zero.
template <SizeTagged Struct>
Struct read_struct(const Struct* given) {
  Struct known{};
  if (given != nullptr)
    read_tagged(given, std::as_writable_bytes(std::span(&known, 1)), first_release_size<Struct>);
  return known;
}

// The body of a function with one output, which is checked first: nothing may fail once the work is done.
template <class Output, class Make>
zipflow_status produce(Output* output, const char* name, zipflow_error* error, const Make& make) noexcept {
  const auto work = [&] {
    required(output, name);
    if constexpr (SizeTagged<Output>) {
      require_struct_size(output->struct_size);
      const Output known = make();
      write_tagged(std::as_bytes(std::span(&known, 1)), output);
    } else {
      *output = make();
    }
  };
  return guarded(error, work, output);
}

template <class Output, class Make>
zipflow_status produce_if_wanted(Output* output, zipflow_error* error, const Make& make) noexcept {
  Output unwanted{sizeof(Output)};
  return produce(output != nullptr ? output : &unwanted, "", error, make);
}

void require_known_flags(u64 flags, u64 known);

}  // namespace zipflow::detail::c
