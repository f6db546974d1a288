// A plan is kept from cell to cell until its ratio shifts. Noise is looked at less and less often.
#include "live/survey.hpp"

#include <cmath>

namespace zipflow::detail::live {
namespace {

using wire::Method;

constexpr u64 sample_bytes = 32 * wire::row_bytes;
// A change of share that is worth another plan.
constexpr float shift = 1.0F / 16;
constexpr u32 most_unseen_cells = 3;
// A copy that is a smaller part of a grain takes the CPU longer to queue than to encode.
constexpr u64 least_copy_part = 16;

// A cell that is too short to be worth one has an empty sample.
Stretch sample_of(Stretch cell) {
  if (cell.bytes < 2 * sample_bytes) return cell.take_front(0);
  cell.take_front(cell.bytes / 2);
  return cell.take_front(sample_bytes);
}

float share_under(wire::Plan plan, const u8* sample) {
  wire::Tile tile{.bytes = sample_bytes, .plan = plan};
  fit_tile(sample, tile);
  tile.bytes = wire::tile_bytes;
  return static_cast<float>(tile.payload_rows()) / static_cast<float>(tile.rows());
}

class Surveyor {
 public:
  Surveyor(Direction& direction, Gpu& gpu, const Settings& settings)
      : direction_(direction), gpu_(gpu), settings_(settings) {}

  void add(const Stretch& cell, const u8* sample) {
    if (!continues(cell)) return begin(planned(cell, sample));
    Stretch& last = stretches_.back();
    if (sample == nullptr || is_passed_over(cell)) {
      last.bytes += cell.bytes;
      return;
    }
    const bool is_noise = last.plan.method == Method::plain;
    if (is_noise || std::abs(share_under(last.plan, sample) - last.share) > shift) {
      const Stretch next = planned(cell, sample);
      if (!is_noise || next.plan.method != Method::plain) return begin(next);
      unseen_left_ = unseen_ = std::min(2 * unseen_ + 1, most_unseen_cells);
    }
    last.bytes += cell.bytes;
  }

  std::vector<Stretch> finish() && {
    for (Stretch& stretch : stretches_)
      stretch.copyable &= stretch.bytes >= settings_.grain / least_copy_part;
    return std::move(stretches_);
  }

 private:
  // The GPU reads and writes only whole elements.
  u32 widest_element(const Stretch& cell) const {
    const u64 most = cell.run->width == 0 ? sizeof(u64) : cell.run->width;
    return 1U << std::countr_zero(reinterpret_cast<u64>(direction_.on_gpu(cell)) | most);
  }

  Stretch planned(Stretch cell, const u8* sample) const {
    const u8 widest = widest_element(cell);
    cell.plan = {widest, sample == nullptr ? Method::ranged : Method::plain};
    if (sample == nullptr) return cell;
    for (u8 width = widest; width >= (cell.run->width == 0 ? 1 : widest); width /= 2) {
      for (const Method method : {Method::ranged, Method::deltas}) {
        const float share = share_under({width, method}, sample);
        if (share >= std::min(cell.share, 1 - shift)) continue;
        cell.plan = {width, method};
        cell.share = share;
      }
    }
    return cell;
  }

  void begin(Stretch stretch) {
    copyable_bytes_ = settings_.adapts ? copyable_bytes(stretch, direction_, gpu_) : 0;
    stretch.copyable = copyable_bytes_ >= stretch.bytes;
    gpu_bytes_left_ = 0;
    unseen_ = unseen_left_ = 0;
    stretches_.push_back(stretch);
  }

  // One copy cannot span two allocations, even if they touch.
  bool continues(const Stretch& cell) {
    if (stretches_.empty()) return false;
    const Stretch& last = stretches_.back();
    const u64 joined = last.bytes + cell.bytes;
    if (last.copyable && joined > copyable_bytes_) return false;
    if (cell.run == last.run) return true;
    if (last.run->make || cell.run->make || last.run->addend != cell.run->addend ||
        last.run->width != cell.run->width || last.bytes % last.plan.width != 0 ||
        last.to() + last.bytes != cell.to() || last.from() + last.bytes != cell.from())
      return false;
    if (gpu_bytes_left_ == 0) gpu_bytes_left_ = gpu_.locate(direction_.on_gpu(last)).bytes_left;
    return joined <= gpu_bytes_left_;
  }

  // A new run may be a new batch, so it always gets a look.
  bool is_passed_over(const Stretch& cell) {
    if (cell.offset == 0) unseen_ = unseen_left_ = 0;
    if (unseen_left_ == 0) return false;
    --unseen_left_;
    return true;
  }

  Direction& direction_;
  Gpu& gpu_;
  const Settings& settings_;
  std::vector<Stretch> stretches_;
  // Of the last stretch.
  u64 copyable_bytes_ = 0;
  u64 gpu_bytes_left_ = 0;  // 0 until the driver is asked
  u32 unseen_ = 0;
  u32 unseen_left_ = 0;
};

}  // namespace

u64 copyable_bytes(const Stretch& part, const Direction& direction, Gpu& gpu) {
  if (part.run->make || part.run->addend != 0) return 0;
  const Residence host = gpu.locate(direction.on_host(part));
  return host.kind == Residence::shared ? host.bytes_left : 0;
}

std::vector<Stretch> survey(std::span<const Stretch> cells, Direction& direction, Gpu& gpu,
                            const Settings& settings) {
  std::vector<Stretch> parts(cells.size());
  std::ranges::transform(cells, parts.begin(), sample_of);
  const Samples samples = direction.read(parts);
  Surveyor surveyor(direction, gpu, settings);
  for (std::size_t i = 0; i < cells.size(); ++i)
    surveyor.add(cells[i], parts[i].bytes == 0 ? nullptr : samples.addresses[i]);
  return std::move(surveyor).finish();
}

}  // namespace zipflow::detail::live
