// Measures nvCOMP's configurations on samples, and combines them under the pipeline's cost model.
#include "peer/search.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "peer/batch.hpp"
#include "timing.hpp"

namespace zipflow::bench {
namespace {

constexpr std::size_t sample_bytes = 4 * mib;
constexpr std::size_t card_filling_bytes = 512 * mib;

struct Assignment {
  std::vector<const Codec*> codecs;
  double copy_ms = 0;
  double decode_ms = 0;
};

// Chunks spread evenly over the buffer.
Chunks sample_of(Bytes buffer, std::size_t chunk_bytes) {
  const Chunks all = split(buffer, chunk_bytes);
  Chunks sample(std::min(all.size(), sample_bytes / chunk_bytes));
  for (std::size_t index = 0; index < sample.size(); ++index) {
    sample[index] = all[(2 * index + 1) * all.size() / (2 * sample.size())];
  }
  return sample;
}

// A sample alone would leave most of the card idle, so one batch decodes it many times over.
Choice estimate(const Gpu& gpu, const Codec& codec, std::size_t buffer_bytes, std::span<const Bytes> raw,
                std::span<const Bytes> compressed) {
  const Arena::Scope scope(gpu.arena());
  const std::size_t batch_bytes = round_up(std::min(buffer_bytes, card_filling_bytes), codec.chunk_bytes);
  Chunks outputs = split(gpu.arena().take(batch_bytes), codec.chunk_bytes);
  Chunks inputs(outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    inputs[index] = compressed[index % raw.size()];
    outputs[index] = outputs[index].first(raw[index % raw.size()].size());
  }
  const Decoder decoder(gpu, codec, inputs, outputs);
  const Bytes scratch = gpu.arena().take(decoder.scratch_bytes());
  const auto run = [&] { return gpu.device_ms([&] { decoder.launch(scratch, gpu.stream()); }); };
  const double time = std::min(run(), run());
  decoder.check(gpu);
  const double share = double(stored_size(outputs)) / buffer_bytes;
  return {&codec, stored_size(inputs) / share, time / share};
}

// Drops each assignment that another matches or beats in both times.
std::vector<Assignment> frontier_of(std::vector<Assignment> all) {
  constexpr double worthwhile = 0.9999;  // keeps the frontier small
  std::sort(all.begin(), all.end(), [](auto& left, auto& right) { return left.decode_ms < right.decode_ms; });
  std::vector<Assignment> frontier;
  for (Assignment& next : all) {
    if (frontier.empty() || next.copy_ms < frontier.back().copy_ms * worthwhile)
      frontier.push_back(std::move(next));
  }
  return frontier;
}

std::vector<Assignment> combine(const std::vector<Assignment>& heads, const std::vector<Assignment>& tails) {
  std::vector<Assignment> all;
  for (const Assignment& head : heads) {
    for (const Assignment& tail : tails) {
      Assignment& both = all.emplace_back(head);
      both.codecs.insert(both.codecs.end(), tail.codecs.begin(), tail.codecs.end());
      both.copy_ms += tail.copy_ms;
      both.decode_ms += tail.decode_ms;
    }
  }
  return frontier_of(std::move(all));
}

}  // namespace

Search::Search(const Gpu& gpu, RawBuffers buffers, int deflate_level)
    : buffers_(buffers), link_bytes_per_ms_(gpu.link_bytes_per_ms()) {
  const Phase phase("try nvCOMP's configurations on samples");
  for (const RawBuffer& buffer : buffers) {
    choices_.push_back({Choice{.stored_bytes = double(buffer.bytes().size())}});
    if (!codecs_.contains(buffer.width)) codecs_[buffer.width] = codecs_for(buffer.width, deflate_level);
  }
  for (const auto& group : codecs_) {
    for (const Codec& codec : group.second) {
      const std::string what = fmt::format("{} on {}-byte elements", codec.name, group.first);
      const double time = wall_ms([&] { attempt(what, [&] { try_codec(gpu, codec, group.first); }); });
      if (time > 1000) log(fmt::format("{:.1f} s: {}", time / 1e3, what));
    }
  }
}

// The samples share one call to compress, because the slow codecs take as long for one as for all.
void Search::try_codec(const Gpu& gpu, const Codec& codec, unsigned width) {
  const Arena::Scope scope(gpu.arena());
  Chunks raw;
  std::vector<std::size_t> starts{0};
  for (const RawBuffer& buffer : buffers_) {
    const Chunks sample = buffer.width == width ? sample_of(buffer.bytes(), codec.chunk_bytes) : Chunks();
    raw.insert(raw.end(), sample.begin(), sample.end());
    starts.push_back(raw.size());
  }
  const Chunks compressed = compress(gpu, codec, raw);
  for (std::size_t buffer = 0; buffer < buffers_.size(); ++buffer) {
    const std::size_t count = starts[buffer + 1] - starts[buffer];
    if (count == 0) continue;
    const auto before = std::span(raw).subspan(starts[buffer], count);
    const auto after = std::span(compressed).subspan(starts[buffer], count);
    if (stored_size(after) >= stored_size(before)) continue;
    attempt(codec.name + " on " + buffers_[buffer].name, [&] {
      choices_[buffer].push_back(estimate(gpu, codec, buffers_[buffer].bytes().size(), before, after));
    });
  }
}

std::vector<const Codec*> Search::assign(const Selection& selection, const Goal& goal) const {
  std::vector<Assignment> frontier(1);
  for (const std::size_t buffer : selection) {
    const std::vector<Choice>& choices = choices_.at(buffer);
    std::vector<Assignment> single;
    single.reserve(choices.size());
    for (const Choice& choice : choices) {
      if (choice.codec != nullptr && choice.codec->blocks_host && !goal.may_block_host) continue;
      single.push_back({{choice.codec}, choice.stored_bytes / link_bytes_per_ms_, choice.decode_ms});
    }
    frontier = combine(frontier, frontier_of(std::move(single)));
  }
  const auto cost = [&](const Assignment& one) {
    return std::max(one.copy_ms, goal.decode_weight * one.decode_ms);
  };
  const auto cheaper = [&](auto& left, auto& right) { return cost(left) < cost(right); };
  return std::min_element(frontier.begin(), frontier.end(), cheaper)->codecs;
}

std::vector<Choice> Search::by_decode_speed(std::size_t buffer) const {
  std::vector<Choice> choices = choices_[buffer];
  std::erase_if(choices, [](const Choice& choice) { return choice.codec == nullptr; });
  std::sort(choices.begin(), choices.end(),
            [](auto& left, auto& right) { return left.decode_ms < right.decode_ms; });
  return choices;
}

void Search::reject(std::size_t buffer, const Codec* codec) {
  std::erase_if(choices_[buffer], [&](const Choice& choice) { return choice.codec == codec; });
}

}  // namespace zipflow::bench
