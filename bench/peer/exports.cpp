// The peer behind C functions, for tpch/nvcomp.py. Each returns null, or else an error's message. A text
// that they give lasts until the next call.
#include <deque>

#include "peer/peer.hpp"

namespace zipflow::bench {

struct PinnedBuffer {
  const char* name;
  std::byte* data;
  std::size_t size;
  unsigned width;  // of one element
};

struct PreparedPipeline {
  const Pipeline* pipeline;
  std::size_t stored_bytes;
  const char* codecs;
};

struct PeerSession {
  // Not an aggregate: if `Gpu` throws, GCC 12 destroys the members of a nested initialiser twice.
  PeerSession(std::vector<RawBuffer> raw, int deflate_level) : buffers(std::move(raw)) {
    settings.deflate_level = deflate_level;
  }

  Settings settings;
  std::vector<RawBuffer> buffers;
  Gpu gpu;
  NvcompPeer peer{settings, gpu, buffers};
  Arena::Scope scope{gpu.arena()};
  std::deque<Pipeline> pipelines;
};

namespace {

const char* keep_text(std::string text) {
  static std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

template <class Work>
const char* message_of(const Work& work) {
  try {
    work();
    return nullptr;
  } catch (const std::exception& error) {
    return keep_text(error.what());
  }
}

}  // namespace

extern "C" {

// Tries every configuration on the buffers, which must last as long as the process. So does the session.
const char* peer_open(const PinnedBuffer* buffers, std::size_t count, int deflate_level,
                      PeerSession** session, const char** version) {
  return message_of([&] {
    std::vector<RawBuffer> raw;
    for (const auto& [name, data, size, width] : std::span(buffers, count))
      raw.push_back({.name = name, .width = width, .memory = HostBuffer(Bytes(data, size))});
    *session = new PeerSession(std::move(raw), deflate_level);
    (*session)->peer.search();
    *version = keep_text(nvcomp_version());
  });
}

// Finds the best way to load some of the buffers into `outputs` on the GPU, and allocates all that it needs.
const char* peer_prepare(PeerSession* session, const std::size_t* places, std::byte* const* outputs,
                         std::size_t count, PreparedPipeline* prepared) {
  return message_of([&] {
    const NvcompPeer::Load& load = session->peer.best_load({places, places + count});
    std::vector<Bytes> targets;
    std::size_t stored_bytes = 0;
    for (std::size_t index = 0; index < count; ++index) {
      targets.emplace_back(outputs[index], session->buffers[places[index]].bytes().size());
      stored_bytes += load.buffers[index]->bytes().size();
    }
    *prepared = {&session->pipelines.emplace_back(session->gpu, load.buffers, targets, load.piece_bytes),
                 stored_bytes, keep_text(session->peer.describe(load))};
  });
}

// Returns when the outputs are complete.
const char* peer_run(const Pipeline* pipeline) {
  return message_of([&] { pipeline->run(); });
}

// Frees all that was prepared.
const char* peer_clear(PeerSession* session) {
  return message_of([&] {
    session->pipelines.clear();
    session->scope.rewind();
  });
}

}  // extern "C"
}  // namespace zipflow::bench
