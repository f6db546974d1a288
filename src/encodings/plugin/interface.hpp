// What a plug-in exports, as the symbol `zipflow_plugin`. zipflow-cc writes this text into each one, so it
// includes nothing. Plug-ins outlive releases: a change here or in what the device source must provide (see
// chunk.cuh) is a new version, and the old ones stay.
#pragma once

namespace zipflow::plugin {

inline constexpr unsigned interface_version = 1;
inline constexpr unsigned most_streams = 3;
inline constexpr unsigned most_settings = 4;

// What one thread of a GPU does.
enum class Form : unsigned {
  elements,  // a value, wherever it is needed
  steps,     // iterations of the decoder's loop, after a scan of what they carry
  runs,      // the same for the outer loop, and then a value of any run
  chunks,    // the whole decoder
};

struct Stream {
  const char* name;
  unsigned bytes;  // of a code
  bool is_signed;
  bool is_float;
};

// For decoding. A code of less than 8 bytes takes 4.
struct Chunk {
  void* values;
  unsigned count;
  const void* codes[most_streams];
  unsigned code_count;
  const unsigned long long* settings;
};

struct Description {
  unsigned version;
  const char* name;
  unsigned long long fingerprint;  // of the decoder
  Form form;
  bool writes_whole_values;  // in that form, and reads none
  unsigned value_bytes;
  bool counts_codes;  // otherwise each stream has a code for each value
  unsigned setting_count;
  unsigned stream_count;
  Stream streams[most_streams];
  const char* device_source;

  // Returns how many codes each stream got. Here a code takes its own size.
  unsigned long long (*encode)(const void* values, unsigned count, void* const* codes,
                               unsigned long long* settings);
  // These run the device source, in the plug-in's form and as `chunks`. They are safe on any codes, and false
  // if the decoder left its buffers or did not end.
  bool (*decode)(const Chunk& chunk);
  bool (*decode_serially)(const Chunk& chunk);
};

}  // namespace zipflow::plugin
