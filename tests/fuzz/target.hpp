// What a fuzz target is, and what targets share. libFuzzer drives them (libfuzzer_main.cpp), and so does a
// short test (short_pass.cpp).
#pragma once

#include <filesystem>

#include "support/harness.hpp"

namespace zipflow::testing::fuzz {

using Input = std::span<const u8>;
using Inputs = std::vector<Block>;

struct Target {
  std::string name;
  std::function<Inputs()> seeds;
  // Returns whether the library took the input, and throws on a fault. On a GPU it compares with the CPU.
  std::function<bool(Input, Device)> run;
  bool has_kernels = true;
};

std::vector<Target> codec_targets();
std::vector<Target> writer_targets();
Target stream_target();
Target container_target();
Target encodings_target();
Target plan_target();
Target expression_target();
Target frame_target();
Target array_target();
Target parquet_footer_target();
Target parquet_pages_target();
Target parquet_values_target();
Target arrow_schema_target();
Target chunked_target();
Target csv_target();

// A target on one device. With kernels, its name ends in ".kernels".
struct Subject {
  Target target;
  Device device;

  std::string name() const;
  // The seeds, and the inputs that are kept in tests/fuzz/inputs.
  Inputs first_inputs() const;
  bool run(Input input) const { return target.run(input, device); }
};

std::vector<Subject> all_subjects();

// A kernel takes seconds to compile. After this, a target passes over any input that needs a new one.
void stop_compiling(FakeGpu& gpu);

// Above what any seed needs, and low enough that no input takes long.
inline constexpr u64 most_output_bytes = 256 * kibibyte;

void require(bool holds, std::string_view claim);
void require(const Verdict& verdict);
// The code of the Error that `action` throws, which must be one that bad input can cause.
std::optional<ErrorCode> refusal_of(const std::function<void()>& action);

// Every offset, view and index is in range.
void require_in_range(const Data& data);
// Opens a .zf or a Parquet file, and loads it. On the CPU it is described and scanned too.
bool read_table(const Packed& file, Device device);

// Takes the settings that come first in an input. Past its end they are 0.
class Settings {
 public:
  explicit Settings(Input input) : rest_(input) {}

  u64 take(u64 bytes);
  Input take_bytes(u64 most);
  bool is_used_up() const { return rest_.empty(); }
  // Exactly sized, so that the sanitizer sees a read past it.
  Block rest() const { return {rest_.begin(), rest_.end()}; }

 private:
  Input rest_;
};

Block concatenated(std::initializer_list<Block> parts);
Block to_block(std::string_view text);
Block to_block(const Packed& file);
Packed to_packed(Input input);

// A footer's size stands `from_end` bytes before the end of a file. In an input, the footer's start stands
// there, which stays true when a mutation adds or removes some of the footer. This turns either into the
// other.
template <class Number>
Block with_footer_size_swapped(Input input, u64 from_end) {
  Block file(input.begin(), input.end());
  if (file.size() < from_end) return file;
  const u64 end = file.size() - from_end;
  store_at<Number>(&file[end], end - load_at<Number>(&file[end]));
  return file;
}

}  // namespace zipflow::testing::fuzz
