// A vector fills its new memory with zeros, which takes longer than all that is left of a rewritten loop.
// From calloc the same zeros cost nothing until they are touched, and C++ lets a compiler supply such memory
// itself.
#pragma once

#include "rewrite/buffer.hpp"

namespace zipflow::cc::rewrite {

// Does nothing unless the buffer has `first_zeros`, which are gone afterwards.
void take_zeros_from_calloc(const Buffer& buffer);

}  // namespace zipflow::cc::rewrite
