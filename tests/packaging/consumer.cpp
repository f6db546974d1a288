// A user's program: a round trip, and an exception that crosses from the library.
#include <iostream>
#include <vector>
#include <zipflow/zipflow.hpp>

int main() {
  const std::vector<std::byte> input(8000, std::byte{7});
  std::vector<std::byte> compressed(zipflow::compress_bound(input.size()));
  compressed.resize(zipflow::compress(input, compressed));
  std::vector<std::byte> output(input.size());
  const std::size_t bytes = zipflow::decompress(compressed, output);
  if (output != input) return 1;

  try {
    zipflow::Table::open("missing.zf");
  } catch (const zipflow::Error& error) {
    std::cout << zipflow::version() << ": " << bytes << " bytes came back, and a missing file is error "
              << static_cast<int>(error.code()) << "\n";
  }
}
