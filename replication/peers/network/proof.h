// replication/peers/network/proof.h: how two nodes show each other that they know the cluster secret. Does no I/O.
//
//   caller -> listener   GET / with `Upgrade: varve-peer/1`
//   listener -> caller   status 101, and the challenge: 32 random bytes
//   caller -> listener   the response: 32 random bytes of its own, and its proof
//   listener -> caller   the verdict: its proof, or zeros if the caller's was wrong
//
// The two proofs and the two keys of the frames that follow are each HMAC-SHA256 of the secret, a label and both random
// numbers. So they are worth nothing on another connection or in the other direction, and no clock is involved.
// The caller goes first, so that a stranger who connects learns nothing to test guesses against.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace varve::peer {

inline constexpr std::string_view kProtocol = "varve-peer/1";

inline constexpr size_t kChallengeBytes = 32;
inline constexpr size_t kVerdictBytes = 32;
inline constexpr size_t kResponseBytes = kChallengeBytes + kVerdictBytes;

struct Keys {
  std::string sending;
  std::string receiving;
};

struct Response {
  std::string bytes;
  std::string expected_verdict;
  Keys keys;

  bool accepts(std::string_view verdict) const;
};

struct Verdict {
  std::string bytes;
  std::optional<Keys> keys;  // Nothing if the caller is refused.
};

std::string make_challenge();
Response respond_to(std::string_view challenge, std::string_view secret);
Verdict judge(std::string_view challenge, std::string_view response, std::string_view secret);

}  // namespace varve::peer
