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
  static constexpr size_t kMaxFields = 1000;  // Of headers, and of URL parameters.

  // `max_head_bytes` is for the URL and all headers together.
  RequestReader(Socket& socket, size_t max_head_bytes);
  ~RequestReader() override;

  // Nothing if the client leaves or stays silent. Throws if the head is malformed, too large or too slow.
  // Requires the previous body to be at its end.
  std::optional<Request> next_request();

  // The current request's body.
  size_t read(char* into, size_t capacity) override;
  bool is_at_end() const { return is_at_end_; }  // Any thread may ask.

  bool wants_keep_alive() const;
  bool understands_chunks() const;

  // Throws away what arrives until the client closes.
  void discard_input(Socket::Deadline deadline);

  // Forgets the current request, and any input that follows it.
  void release_memory();

 private:
  struct Parser;

  bool await_first_byte();
  bool read_head();
  bool receive(Socket::Deadline deadline);
  bool parse_buffered();
  size_t read_sized(char* into, size_t capacity);
  size_t read_chunked(char* into, size_t capacity);
  [[noreturn]] void fail_cut_off() const;
  [[noreturn]] void fail_too_long() const;

  Socket& socket_;
  const size_t max_head_bytes_;
  std::unique_ptr<Parser> parser_;
  std::vector<char> buffer_;
  std::string_view unparsed_;  // In buffer_.
  uint64_t body_bytes_read_ = 0;
  bool owes_continue_ = false;
  std::atomic<bool> is_at_end_ = false;
};

}  // namespace varve::http
