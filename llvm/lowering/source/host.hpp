// The forms of src/encodings/plugin/forms.cuh, for the CPU. They call the same parts of the decoder in the
// same way, so a chunk that comes back here does on a GPU. zipflow-cc writes this text into each plug-in,
// after its device source.

template <class Codec>
struct HostChunk {
  using Value = typename Codec::Value;

  explicit HostChunk(const zipflow::plugin::Chunk& chunk)
      : given(chunk), count(chunk.count), code_count(chunk.code_count), settings(chunk.settings) {}

  template <u32 Stream>
  ZF_INLINE u64 code(u32 index) const {
    if (Codec::wide_streams >> Stream & 1) return static_cast<const u64*>(given.codes[Stream])[index];
    return static_cast<const u32*>(given.codes[Stream])[index];
  }
  ZF_INLINE Value& value(u32 index) const { return static_cast<Value*>(given.values)[index]; }
  void clear() const { __builtin_memset(given.values, 0, count * sizeof(Value)); }

  const zipflow::plugin::Chunk given;
  const u32 count;
  const u32 code_count;
  const u64* const settings;
  bool failed = false;
};

// Calls visit(iteration) for each, and returns how many there are.
template <class Codec, class Visit>
ZF_INLINE u32 iterate(HostChunk<Codec>& chunk, u64* state, const Visit& visit) {
  const u64 count = Codec::start(chunk, 0, 0, state);
  chunk.failed |= count > Codec::most_iterations;
  for (u32 k = 0; k < count && !chunk.failed; ++k) {
    u64 next[Codec::state_size] = {};
    u64 known[Codec::state_size] = {};
    Codec::each_scan([&](auto scan, u32 slot) {
      known[slot] = scan.identity;
      next[slot] = scan.join(state[slot], scan.term(chunk, k, 0, known));
      known[slot] = state[slot];
    });
    visit(k);
    __builtin_memcpy(state, next, sizeof next);
  }
  return count;
}

template <class Codec>
bool decode_elements(const zipflow::plugin::Chunk& given) {
  HostChunk<Codec> chunk(given);
  for (u32 i = 0; i < chunk.count && !chunk.failed; ++i)
    chunk.value(i) = Codec::element(chunk, i, 0, nullptr);
  return !chunk.failed;
}

template <class Codec>
bool decode_steps(const zipflow::plugin::Chunk& given) {
  HostChunk<Codec> chunk(given);
  u64 state[Codec::state_size] = {};
  chunk.clear();
  if constexpr (Codec::writes_before) Codec::before(chunk, 0, 0, state);
  const u32 count = iterate(chunk, state, [&](u32 k) { Codec::step(chunk, k, 0, state); });
  if constexpr (Codec::writes_after) Codec::after(chunk, count, 0, state);
  return !chunk.failed;
}

template <class Codec>
bool decode_runs(const zipflow::plugin::Chunk& given) {
  HostChunk<Codec> chunk(given);
  u64 state[Codec::state_size] = {};
  chunk.clear();
  iterate(chunk, state, [&](u32 k) {
    const u64 length = Codec::run_length(chunk, k, 0, state);
    if (length == 0) return;
    const u64 start = Codec::run_start(chunk, k, 0, state);
    chunk.failed |= start >= chunk.count || length > chunk.count - start;
    for (u32 j = 0; j < length && !chunk.failed; ++j)
      chunk.value(start + j) = Codec::element(chunk, k, j, state);
  });
  return !chunk.failed;
}

template <class Codec>
bool decode_chunks(const zipflow::plugin::Chunk& given) {
  HostChunk<Codec> chunk(given);
  chunk.clear();
  Codec::whole(chunk, 0, 0, nullptr);
  return !chunk.failed;
}
