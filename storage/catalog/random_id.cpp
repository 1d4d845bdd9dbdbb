#include "storage/catalog/random_id.h"

#include <openssl/rand.h>

#include <charconv>

#include "core/error.h"

namespace varve {

RandomId RandomId::generate() {
  RandomId id;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(&id), sizeof(id)) != 1) {
    throw Error(ErrorCode::STD_EXCEPTION, "The system gave no random bytes.");
  }
  return id;
}

std::optional<RandomId> RandomId::parse(std::string_view text) {
  constexpr size_t kHalf = 16;
  if (text.size() != 2 * kHalf) return std::nullopt;
  RandomId id;
  std::from_chars(text.begin(), text.begin() + kHalf, id.high, 16);
  std::from_chars(text.begin() + kHalf, text.end(), id.low, 16);
  if (id.text() != text) return std::nullopt;
  return id;
}

std::string RandomId::text() const { return fmt::format("{:016x}{:016x}", high, low); }

}  // namespace varve
