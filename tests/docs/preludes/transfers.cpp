// What docs/transfers.md leaves to the reader.
#include "trips.hpp"

std::vector<std::byte> host_bytes(1 << 20);
std::vector<std::byte> gpu_bytes(host_bytes.size());
