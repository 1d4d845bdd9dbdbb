#include "replication/peers/network/frames.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "core/io/bytes.h"
#include "core/net/tls.h"
#include "core/net/transport.h"

namespace varve::peer {
namespace {

struct [[gnu::packed]] Header {
  uint32_t payload_bytes;
  FrameKind kind;
};

constexpr size_t kTagBytes = sizeof(FrameTagger::Tag);
constexpr size_t kLeastBufferBytes = 16 << 10;

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

void require(bool succeeded) {
  if (!succeeded) throw Error(ErrorCode::OPENSSL_ERROR, "Cannot tag a frame: {}", take_openssl_failure());
}

[[noreturn]] void fail_tampered() { throw Error(ErrorCode::NETWORK_ERROR, "What it sent was changed on the way"); }

}  // namespace

FrameTagger::FrameTagger(std::string_view key) : cipher_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  VARVE_ASSERT(key.size() == 32);
  require(cipher_ && EVP_EncryptInit_ex(cipher_.get(), EVP_aes_256_gcm(), nullptr, bytes_of(key), nullptr) == 1);
}

// GMAC is GCM with nothing to encrypt.
FrameTagger::Tag FrameTagger::tag_next(std::string_view frame) {
  std::array<unsigned char, 12> nonce{};
  std::memcpy(nonce.data(), &frames_, sizeof(frames_));
  ++frames_;

  Tag tag;
  int ignored = 0;
  require(EVP_EncryptInit_ex(cipher_.get(), nullptr, nullptr, nullptr, nonce.data()) == 1);
  require(EVP_EncryptUpdate(cipher_.get(), nullptr, &ignored, bytes_of(frame), static_cast<int>(frame.size())) == 1);
  require(EVP_EncryptFinal_ex(cipher_.get(), nullptr, &ignored) == 1);
  require(EVP_CIPHER_CTX_ctrl(cipher_.get(), EVP_CTRL_AEAD_GET_TAG, kTagBytes, tag.data()) == 1);
  return tag;
}

void FrameWriter::queue(Frame frame) {
  VARVE_ASSERT(frame.payload.size() <= kMaxPayloadBytes);
  const size_t start = queued_.size();
  queued_.reserve(start + sizeof(Header) + frame.payload.size() + kTagBytes);
  ByteWriter out(queued_);
  out.fixed(Header{static_cast<uint32_t>(frame.payload.size()), frame.kind});
  out.bytes(frame.payload);
  out.fixed(tagger_.tag_next(std::string_view(queued_).substr(start)));
}

bool FrameWriter::try_send(Transport& transport) {
  const size_t sent_before = sent_;
  while (sent_ < queued_.size()) {
    const std::string_view unsent = std::string_view(queued_).substr(sent_);
    const size_t bytes = transport.try_write({&unsent, 1});
    if (bytes == 0) return sent_ > sent_before;
    sent_ += bytes;
  }
  queued_.clear();
  return std::exchange(sent_, 0) > sent_before;
}

std::optional<Frame> FrameReader::try_receive(Transport& transport) {
  while (unread_.size() < next_frame_bytes()) {
    if (!try_fill(transport, next_frame_bytes())) return std::nullopt;
  }
  const std::string_view tagged = unread_.substr(0, next_frame_bytes() - kTagBytes);
  if (CRYPTO_memcmp(tagger_.tag_next(tagged).data(), tagged.end(), kTagBytes) != 0) fail_tampered();
  unread_.remove_prefix(tagged.size() + kTagBytes);
  return Frame{load_unaligned<Header>(tagged.data()).kind, tagged.substr(sizeof(Header))};
}

// As far as is known.
size_t FrameReader::next_frame_bytes() const {
  const size_t payload_bytes = unread_.size() < sizeof(Header) ? 0 : load_unaligned<uint32_t>(unread_.data());
  if (payload_bytes > kMaxPayloadBytes) fail_tampered();
  return sizeof(Header) + payload_bytes + kTagBytes;
}

bool FrameReader::try_fill(Transport& transport, size_t wanted) {
  const size_t kept = unread_.size();
  if (kept > 0 && unread_.data() != buffer_.data()) std::memmove(buffer_.data(), unread_.data(), kept);
  buffer_.resize(std::max({buffer_.size(), wanted, kLeastBufferBytes}));
  unread_ = {buffer_.data(), kept};

  const std::optional<size_t> bytes = transport.try_read(buffer_.data() + kept, buffer_.size() - kept);
  if (!bytes) return false;
  if (*bytes == 0) throw Error(ErrorCode::NETWORK_ERROR, "It hung up");
  unread_ = {buffer_.data(), kept + *bytes};
  bytes_received_ += *bytes;
  return true;
}

}  // namespace varve::peer
