// The ordinary plan that a segment's record stands for. It is the one place on the host that knows which
// table is which buffer: the reader decodes this plan, and the writer follows it and fills it in.
#pragma once

#include "encodings/registry.hpp"
#include "frames/codec.hpp"

namespace zipflow::detail {

// The buffers' offsets count from the start of the frame. Those at 0 are the frame itself, which is always
// their node's last buffer.
Plan segment_plan(const frames::Record& record, u32 elements, u32 frame_size);

inline bool is_whole_frame(const Buffer& buffer) { return buffer.offset == 0; }

// Calls `action` with a zero of the unsigned type that has `width` bytes.
template <class Action>
decltype(auto) with_element(u32 width, const Action& action) {
  if (width == 1) return action(u8{});
  if (width == 2) return action(u16{});
  return width == 4 ? action(u32{}) : action(u64{});
}

template <class Element>
using WordFor = std::conditional_t<sizeof(Element) == sizeof(u64), u64, u32>;

// Only an element's own bytes count, so the others put it as near to the first as they can. Then signed and
// unsigned values both stay close together.
template <class Element>
Array<WordFor<Element>> widen_elements(std::span<const u8> bytes) {
  Array<WordFor<Element>> words(bytes.size() / sizeof(Element));
  const auto first = load_at<Element>(bytes.data());
  WordFor<Element>* out = words.data();
  for (std::size_t i = 0, count = words.size(); i < count; ++i) {
    const auto distance = static_cast<std::make_signed_t<Element>>(load_at<Element>(bytes.data(), i) - first);
    out[i] = first + static_cast<WordFor<Element>>(distance);
  }
  return words;
}

}  // namespace zipflow::detail
