// core/net/transport.h: one TCP connection, plain or under TLS. No method waits: its owner polls, under its own limits.
//
// A broken connection throws NETWORK_ERROR. For one thread at a time, except where a method says otherwise.
// Requires: the process ignores SIGPIPE, if it uses TLS.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct ssl_st;

namespace varve {

class TlsContext;

class Transport {
 public:
  // Takes ownership of `descriptor`.
  explicit Transport(int descriptor);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  ~Transport();

  int descriptor() const { return descriptor_; }
  std::string remote_host() const;

  // Whether a new client's first byte is that of TLS. Nothing if none has come yet. Throws if none will.
  std::optional<bool> try_detect_tls();

  // One of these, and then try_handshake() until it returns true. The server's certificate must name `host`.
  void accept_tls(const TlsContext& context);
  void connect_tls(const TlsContext& context, const std::string& host);
  bool try_handshake();

  // Nothing if no byte has come, and 0 if the other side has closed.
  std::optional<size_t> try_read(char* into, size_t capacity);

  // How many bytes left, which may be none. The next call must start with those that did not.
  size_t try_write(std::span<const std::string_view> pieces);

  // POLLIN or POLLOUT: what the last attempt that got nowhere waits for. Under TLS a read may have to write.
  short awaited_event() const { return awaited_event_; }

  void close_for_writing() noexcept;

  // Any thread may call these. Interrupting ends a poll() for `event`, for good.
  bool has_peer_closed() const;
  void interrupt(short event) const noexcept;

 private:
  void start_tls(const TlsContext& context);
  std::optional<size_t> plain_outcome(ssize_t bytes, short event);
  std::optional<size_t> tls_outcome(int bytes);
  size_t try_write_record(std::span<const std::string_view> pieces);

  const int descriptor_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  short awaited_event_ = 0;
};

}  // namespace varve
