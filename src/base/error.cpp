#include "base/error.hpp"

#include <cerrno>
#include <system_error>

namespace zipflow::detail {

void fail_system(std::string_view action) {
  fail(ErrorCode::io, "{}: {}", action, std::generic_category().message(errno));
}

void fail_corrupt(const char* cause) { fail(ErrorCode::corrupt, "damaged data: {}", cause); }

std::string printable(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += character;
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) { return fmt::format("'{}'", printable(text)); }

}  // namespace zipflow::detail
