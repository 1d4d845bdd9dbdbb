// migrate/mysql/connection.h: a session with a MySQL or MariaDB server, over TCP.
//
// Every session is in UTC with an empty sql_mode, takes statements in UTF-8, and returns each text in the character set
// of its column, as the binlog and dumps have it. No error holds the password. Not thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "migrate/mysql/cancellation.h"

struct st_mysql;

namespace varve::mysql {

enum class Tls : uint8_t { disabled, preferred, required, verify_identity };

// By the name that MySQL's --ssl-mode gives it, in any letter case. Throws BAD_ARGUMENTS.
Tls parse_tls(std::string_view name);
std::string_view tls_name(Tls mode);

struct Login {
  std::string host;
  uint16_t port = 3306;
  std::string user;
  std::string password;
  Tls tls = Tls::preferred;
  std::string ca_file;                     // For verify_identity. Empty for the system's authorities.
  std::chrono::seconds read_timeout{600};  // The longest that the server may stay silent.
};

// What the server or the client library reported. A failed connection has the code NETWORK_ERROR.
class ServerError : public Error {
 public:
  ServerError(unsigned number, std::string_view address, std::string_view text);
  unsigned number() const { return number_; }

 private:
  unsigned number_;
};

using Field = std::optional<std::string_view>;  // Nothing is NULL.
using Row = std::span<const Field>;
using TextRows = std::vector<std::vector<std::string>>;  // NULL is empty.

class Connection {
 public:
  // `cancellation` may be null, or must outlive it. Once that is cancelled, calls throw QUERY_WAS_CANCELLED.
  explicit Connection(const Login& login, Cancellation* cancellation = nullptr);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  bool is_mariadb() const { return is_mariadb_; }

  // Calls `visit` with each row as it arrives, which lasts until the call returns. If `visit` throws, the connection is
  // closed, so that the rest need not be read.
  void stream(std::string_view sql, const std::function<void(Row)>& visit);

  // For small results.
  void execute(std::string_view sql);
  TextRows rows(std::string_view sql);
  std::string value(std::string_view sql);  // The first field, or empty.

  // The bare protocol, for the binlog. A packet lasts until the next is read.
  void send_command(uint8_t command, std::string_view payload);
  std::string_view read_packet();

 private:
  [[noreturn]] void fail() const;

  const std::string address_;
  Cancellation* const cancellation_;
  const std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  int socket_ = -1;  // A duplicate, so that its number stays ours when the library closes the connection.
  bool is_mariadb_ = false;
};

// `name`, and 'text' for a session of this class.
std::string quote_name(std::string_view name);
std::string quote_name(std::string_view database, std::string_view table);
std::string quote_text(std::string_view text);

}  // namespace varve::mysql
