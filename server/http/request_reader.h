// server/http/request_reader.h: the requests that arrive on one connection: a head, then its body as a stream.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/io/stream.h"
#include "server/http/exchange.h"
#include "server/http/socket.h"

namespace varve::http {

class RequestReader final : public InputStream {
 public:
  static constexpr size_t kMaxHeadBytes = 1 << 20;  // The URL and all headers together.
  static constexpr size_t kMaxFields = 1000;        // Of headers, and of URL parameters.

  explicit RequestReader(Socket& socket);
  ~RequestReader() override;

  // Nothing if the client leaves or stays silent. Throws if the head is malformed, too large or too slow.
  // Requires the previous body to be at its end.
  std::optional<Request> next_request();

  // The current request's body.
  size_t read(char* into, size_t capacity) override;
  bool is_at_end() const { return is_at_end_; }  // Any thread may ask.

  bool wants_keep_alive() const;
  bool understands_chunks() const;

  // Throws away what arrives until the client closes, for at most one timeout.
  void discard_input();

 private:
  struct Parser;

  bool await_first_byte();
  bool receive(Socket::Deadline deadline);
  bool parse_buffered();
  size_t read_sized(char* into, size_t capacity);
  size_t read_chunked(char* into, size_t capacity);
  [[noreturn]] void fail_cut_off() const;

  Socket& socket_;
  std::unique_ptr<Parser> parser_;
  std::vector<char> buffer_;
  std::string_view unparsed_;  // In buffer_.
  uint64_t body_bytes_read_ = 0;
  bool owes_continue_ = false;
  std::atomic<bool> is_at_end_ = false;
};

}  // namespace varve::http
