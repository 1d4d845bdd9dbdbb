#include "config/password_hash.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <boost/algorithm/hex.hpp>
#include <charconv>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

constexpr std::string_view kScheme = "pbkdf2-sha256";
constexpr int kRounds = 600'000;  // What OWASP advises.
constexpr int kMostRounds = 10'000'000;
constexpr int kSaltBytes = 16;
constexpr int kDigestBytes = 32;

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string derive(std::string_view password, std::string salt, int rounds) {
  std::string digest(kDigestBytes, '\0');
  const int status = PKCS5_PBKDF2_HMAC(password.data(), static_cast<int>(password.size()), bytes_of(salt), kSaltBytes,
                                       rounds, EVP_sha256(), kDigestBytes, bytes_of(digest));
  VARVE_ASSERT(status == 1);
  return digest;
}

std::optional<std::string> parse_hex(std::string_view text, size_t bytes) {
  if (text.size() != 2 * bytes || text.find_first_not_of("0123456789abcdef") != std::string_view::npos) {
    return std::nullopt;
  }
  return boost::algorithm::unhex(std::string(text));
}

}  // namespace

PasswordHash PasswordHash::of(std::string_view password) {
  std::string salt(kSaltBytes, '\0');
  const int status = RAND_bytes(bytes_of(salt), kSaltBytes);
  VARVE_ASSERT(status == 1);
  return {kRounds, salt, derive(password, salt, kRounds)};
}

std::optional<PasswordHash> PasswordHash::parse(std::string_view text) {
  const std::vector<std::string_view> fields = split(text, ':');
  if (fields.size() != 4 || fields[0] != kScheme) return std::nullopt;
  int rounds = 0;
  const bool is_number = std::from_chars(fields[1].begin(), fields[1].end(), rounds).ptr == fields[1].end();
  const std::optional<std::string> salt = parse_hex(fields[2], kSaltBytes);
  const std::optional<std::string> digest = parse_hex(fields[3], kDigestBytes);
  if (!is_number || rounds < 1 || rounds > kMostRounds || !salt || !digest) return std::nullopt;
  return PasswordHash{rounds, *salt, *digest};
}

std::string PasswordHash::text() const {
  using boost::algorithm::hex_lower;
  return fmt::format("{}:{}:{}:{}", kScheme, rounds, hex_lower(salt), hex_lower(digest));
}

bool PasswordHash::matches(std::string_view password) const {
  return CRYPTO_memcmp(derive(password, salt, rounds).data(), digest.data(), kDigestBytes) == 0;
}

}  // namespace varve
