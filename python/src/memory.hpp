// A run of bytes on some device, with whatever keeps it there.
#pragma once

#include "binding.hpp"

namespace zipflow::python {

struct Memory {
  std::shared_ptr<const void> owner;  // may be dropped on any thread, with or without the GIL
  std::byte* data = nullptr;
  std::size_t size = 0;
  Device device = Device::cpu();
  bool writable = true;

  std::span<std::byte> bytes() const { return {data, size}; }
};

}  // namespace zipflow::python
