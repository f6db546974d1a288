// What docs/spill.md leaves to the reader.
#include <cstring>

zipflow::Stream stream = nullptr;
const std::size_t bytes = 8 << 20;
void fill(std::byte* data) { std::memset(data, 1, bytes); }
