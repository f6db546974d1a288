#include "scan/operations/scalar.hpp"

#include <array>

#include "scan/operations/conditions.cuh"

namespace zipflow::detail::scans {

Wide exact_value(const Scalar& scalar) {
  const auto* narrow = std::get_if<Integer>(&scalar);
  return narrow != nullptr ? *narrow : std::get<Wide>(scalar);
}

bool is_less(const Scalar& a, const Scalar& b) {
  if (a.index() != b.index()) return exact_value(a) < exact_value(b);
  const auto* real = std::get_if<double>(&a);
  return real != nullptr ? simt::Less::of(*real, std::get<double>(b)).value : a < b;
}

std::string pack_scalars(std::span<const Scalar> scalars) {
  constexpr std::size_t each = simt::constant_words * sizeof(u64);
  std::string packed(scalars.size() * each, '\0');
  for (std::size_t i = 0; i < scalars.size(); ++i) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_same_v<T, std::string>) {
            store_at(&packed[i * each], std::array<u64, 2>{packed.size(), value.size()});
            packed += value;
            packed.resize(align_up(packed.size(), sizeof(u64)));
          } else if constexpr (!std::is_same_v<T, Null>) {
            store_at(&packed[i * each], value);
          }
        },
        scalars[i]);
  }
  return packed;
}

}  // namespace zipflow::detail::scans
