// Functions of a library that is opened at run time and stays open.
#pragma once

#include <dlfcn.h>

#include "base/error.hpp"

namespace zipflow::detail {

// Converts to any function pointer, so that a table of them can be declared with its names in place.
struct Symbol {
  void* library;
  const char* name;

  template <class FunctionPointer>
  operator FunctionPointer() const {
    void* address = dlsym(library, name);
    if (address == nullptr) fail(ErrorCode::no_device, "the installed CUDA is too old: it lacks {}", name);
    return reinterpret_cast<FunctionPointer>(address);
  }
};

}  // namespace zipflow::detail
