// replication/peers/network/frames.h: what crosses a connection between two nodes after the proof. Never waits.
//
// A frame is its payload's size in 4 bytes, its kind in one, the payload, and a tag of 16: the AES-GMAC of all that,
// with the direction's key, and the frame's number as the nonce. So a frame that is changed, dropped, repeated or moved
// is refused. GMAC runs many times as fast as HMAC, which matters for whole parts. Only TLS hides the payload.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_cipher_ctx_st;

namespace varve {
class Transport;
}

namespace varve::peer {

inline constexpr size_t kMaxPayloadBytes = size_t{128} << 10;

enum class FrameKind : uint8_t {
  call = 1,      // From the caller: whether it wants pulses, in one byte, and the path.
  pulse,         // A sign of life.
  piece,         // Of a message that the next frame goes on with.
  message,       // A message, or its end.
  last_message,  // The same, and its sender sends no more in this call.
  end,           // From the handler: it has returned.
  failure,       // From the handler: the code of its error, in 4 bytes, and the text.
};

struct Frame {
  FrameKind kind;
  std::string_view payload;
};

// Tags the frames of one direction, in their order.
class FrameTagger {
 public:
  using Tag = std::array<char, 16>;

  explicit FrameTagger(std::string_view key);
  Tag tag_next(std::string_view frame);

 private:
  const std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> cipher_;
  uint64_t frames_ = 0;
};

class FrameWriter {
 public:
  explicit FrameWriter(std::string_view key) : tagger_(key) {}

  void queue(Frame frame);
  bool has_unsent() const { return !queued_.empty(); }
  bool try_send(Transport& transport);  // True if any byte left.

 private:
  FrameTagger tagger_;
  std::string queued_;
  size_t sent_ = 0;  // Of queued_.
};

class FrameReader {
 public:
  explicit FrameReader(std::string_view key) : tagger_(key) {}

  // Nothing until a whole frame has come. It lasts until the next call. Throws on a wrong tag, and at the end.
  std::optional<Frame> try_receive(Transport& transport);

  uint64_t bytes_received() const { return bytes_received_; }

 private:
  size_t next_frame_bytes() const;
  bool try_fill(Transport& transport, size_t wanted);

  FrameTagger tagger_;
  std::string buffer_;
  std::string_view unread_;  // In buffer_.
  uint64_t bytes_received_ = 0;
};

}  // namespace varve::peer
