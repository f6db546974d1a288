// Changes to an input that need no fuzzer.
#pragma once

#include "support/patterns.hpp"

namespace zipflow::testing::fuzz {

// Changes a varint wherever it appears again. A footer states a count several times, and only a lie that is
// told each time gets past the reader's checks to the decoders.
Block with_consistent_lie(const Block& input, Random& random);

// A few changes of any kind.
Block mutated(Block input, Random& random);

}  // namespace zipflow::testing::fuzz
