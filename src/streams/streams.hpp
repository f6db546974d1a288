// The two calls of zipflow/streams.hpp, for a codec that has streams.
#pragma once

#include "zipflow/streams.hpp"

namespace zipflow::detail::streams {

inline constexpr std::size_t most_name_bytes = 1023;

StreamReport encode(Codec codec, const ByteReader& read, const ByteWriter& write,
                    const StreamOptions& options);
StreamReport decode(std::optional<Codec> codec, const ByteReader& read, const ByteWriter& write,
                    const StreamOptions& options);

}  // namespace zipflow::detail::streams
