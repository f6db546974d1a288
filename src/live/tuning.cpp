#include "live/tuning.hpp"

#include <array>

#include "live/polling.hpp"
#include "live/transfer.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail::live {
namespace {

// A choice is a piece's size, and whether the kernel reaches across the link itself.
std::vector<Choice> list_choices(bool leaves_host) {
  constexpr u64 usual = Settings{}.piece_bytes;
  std::vector<Choice> choices;
  for (const u64 piece_bytes : {usual, usual / 2, 2 * usual, 4 * usual}) {
    choices.push_back({piece_bytes, 1});
    if (leaves_host) choices.push_back({piece_bytes, 0});
  }
  return choices;
}

const char* key_of(bool leaves_host) { return leaves_host ? "to_device" : "to_host"; }

Settings settings_of(const Choice& choice) {
  return {.piece_bytes = choice[0], .reads_directly = choice[1] != 0};
}

std::string describe_choice(const Choice& choice) {
  return fmt::format("pieces of {} MiB, {}", choice[0] / mebibyte, choice[1] != 0 ? "in place" : "by DMA");
}

// Integers of 4 to 64 bits, in equal stretches.
void fill_sample(std::span<u8> sample) {
  constexpr std::array bits{4, 12, 24, 6, 64, 16, 8, 48};
  const u64 words = sample.size() / sizeof(u64);
  for (u64 word = 0; word < words; ++word)
    store_at(&sample[word * sizeof(u64)],
             (word + 1) * golden_ratio >> (64 - bits[word * bits.size() / words]));
}

class Course {
 public:
  Course(const std::shared_ptr<Card>& card, u64 bytes, const TransferOptions& options)
      : card_(card),
        bytes_(bytes),
        options_(options),
        sample_(allocate_host(bytes)),
        result_(card->allocate_pinned(bytes)),
        on_gpu_(output_memory(card, {.stream = options.stream, .allocator = options.allocator})
                    .on_device(bytes)) {
    fill_sample({sample_.get(), bytes});
  }

  double time_upload(const Settings& settings) const {
    card_->gpu().clear(on_gpu_.get(), bytes_, options_.stream);
    const double seconds =
        time(*make_upload(card_, settings, options_), {on_gpu_.get(), sample_.get()}, settings);
    copy(result_.get(), on_gpu_.get());
    check();
    return seconds;
  }

  // After an upload.
  double time_download(const Settings& settings) const {
    std::memset(result_.get(), 0, bytes_);
    const double seconds = time(*make_download(card_), {result_.get(), on_gpu_.get()}, settings);
    check();
    return seconds;
  }

  void upload_plainly() const { copy(on_gpu_.get(), sample_.get()); }

 private:
  double time(Direction& direction, Run run, Settings settings) const {
    run.bytes = bytes_;
    settings.adapts = false;
    card_->gpu().finish_stream(options_.stream);
    const Clock::time_point start = Clock::now();
    transfer(*card_, direction, {&run, 1}, settings, options_);
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

  void copy(u8* to, const u8* from) const {
    StreamGuard guard(card_->gpu(), options_.stream);
    card_->gpu().copy(to, from, bytes_, options_.stream);
    guard.finish();
  }

  void check() const {
    if (std::memcmp(result_.get(), sample_.get(), bytes_) != 0)
      fail(ErrorCode::device, "a transfer gave wrong bytes");
  }

  std::shared_ptr<Card> card_;
  u64 bytes_;
  const TransferOptions& options_;
  Memory sample_;
  Memory result_;
  Memory on_gpu_;
};

}  // namespace

Settings settings_for(Card& card, bool leaves_host) {
  static const std::array choices{list_choices(false), list_choices(true)};
  if (ForcedSettings::current) return *ForcedSettings::current;
  return settings_of(winner_of(card, key_of(leaves_host), choices[leaves_host ? 1 : 0]));
}

std::vector<TunedSetting> tune_transfers(const std::shared_ptr<Card>& card, u64 bytes,
                                         const TransferOptions& options) {
  const std::lock_guard alone(card->tuning);
  const Course course(card, align_up(bytes, sizeof(u64)), options);
  const auto race = [&](bool leaves_host, const char* subject, auto time) {
    return run_race(*card, {key_of(leaves_host), subject, list_choices(leaves_host), describe_choice,
                            [&](const Choice& choice) { return (course.*time)(settings_of(choice)); }});
  };
  std::vector<TunedSetting> found{race(true, "transfers to the GPU", &Course::time_upload)};
  course.upload_plainly();
  found.push_back(race(false, "transfers to the host", &Course::time_download));
  return found;
}

}  // namespace zipflow::detail::live
