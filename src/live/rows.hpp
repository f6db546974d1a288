// Coding tiles (see wire.cuh) on the CPU, with the widest vectors that it has. Elements may be at any
// address, and payloads are aligned to a row.
#pragma once

#include "base/numbers.hpp"
#include "live/wire.cuh"

namespace zipflow::detail::live {

namespace wire = zf::wire;

// The tile has its bytes and its plan, and gets the rest of what its elements decide. It may become plain.
void fit_tile(const u8* elements, wire::Tile& tile);
// Fits the tile and writes its payload, so that it decodes to its elements plus `addend`. It asks for the
// memory of the tile that follows.
void encode_tile(const u8* elements, u64 addend, wire::Tile& tile, u8* payload);
// The tile has no addend. Elements that are aligned to a row are written past the caches, and other threads
// see them only after `publish_stores`.
void decode_tile(const u8* payload, const wire::Tile& tile, u8* elements);
void publish_stores();

}  // namespace zipflow::detail::live
