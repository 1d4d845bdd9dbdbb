#include "replication/peers/network/proof.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "core/error.h"
#include "core/net/tls.h"

namespace varve::peer {
namespace {

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

void require(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::OPENSSL_ERROR, "Cannot prove the cluster secret: {}", take_openssl_failure());
}

bool is_same(std::string_view given, std::string_view expected) {
  return given.size() == expected.size() && CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

// What both sides work out.
struct Derived {
  std::string caller_proof;
  std::string listener_proof;
  std::string caller_key;
  std::string listener_key;
};

Derived derive(const std::string& secret, std::string_view challenge, std::string_view caller_challenge) {
  const auto hmac = [&](std::string_view label) {
    std::string text = fmt::format("{} {}{}{}", kProtocol, label, challenge, caller_challenge);
    std::string digest(kVerdictBytes, '\0');
    require(HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()), bytes_of(text), text.size(),
                 bytes_of(digest), nullptr) != nullptr);
    return digest;
  };
  return {hmac("caller proof"), hmac("listener proof"), hmac("caller key"), hmac("listener key")};
}

}  // namespace

bool Response::accepts(std::string_view verdict) const { return is_same(verdict, expected_verdict); }

std::string make_challenge() {
  std::string challenge(kChallengeBytes, '\0');
  require(RAND_bytes(bytes_of(challenge), kChallengeBytes) == 1);
  return challenge;
}

Response respond_to(std::string_view challenge, std::string_view secret) {
  const std::string own_challenge = make_challenge();
  const Derived derived = derive(std::string(secret), challenge, own_challenge);
  return {.bytes = own_challenge + derived.caller_proof,
          .expected_verdict = derived.listener_proof,
          .keys = {.sending = derived.caller_key, .receiving = derived.listener_key}};
}

Verdict judge(std::string_view challenge, std::string_view response, std::string_view secret) {
  VARVE_ASSERT(response.size() == kResponseBytes);
  const Derived derived = derive(std::string(secret), challenge, response.substr(0, kChallengeBytes));
  if (!is_same(response.substr(kChallengeBytes), derived.caller_proof)) return {std::string(kVerdictBytes, '\0')};
  return {derived.listener_proof, Keys{.sending = derived.listener_key, .receiving = derived.caller_key}};
}

}  // namespace varve::peer
