#include "migrate/mysql/connection.h"

#include <fcntl.h>
#include <mariadb/errmsg.h>
#include <mariadb/mysql.h>
#include <mariadb/mysqld_error.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/text/strings.h"

namespace varve::mysql {
namespace {

constexpr unsigned kConnectSeconds = 5;
constexpr size_t kLargestPacket = size_t{1} << 30;

// Not those that hand the password itself to whichever server asks.
constexpr const char* kLoginPlugins = "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519";

constexpr std::string_view kSessionSettings =
    "SET character_set_results = binary, time_zone = '+00:00', sql_mode = '', sql_quote_show_create = 1, "
    "autocommit = 1, sql_select_limit = 18446744073709551615, max_sort_length = 16384, net_write_timeout = 3600, "
    "wait_timeout = 2147483";

ErrorCode code_of(unsigned number) {
  if (number >= CR_MIN_ERROR && number <= CR_MAX_ERROR) return ErrorCode::NETWORK_ERROR;
  switch (number) {
    case ER_ACCESS_DENIED_ERROR: return ErrorCode::AUTHENTICATION_FAILED;
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
    case ER_SPECIFIC_ACCESS_DENIED_ERROR: return ErrorCode::SYNC_MYSQL_USER_ACCESS_ERROR;
    default: return ErrorCode::RECEIVED_ERROR_FROM_REMOTE_IO_SERVER;
  }
}

MYSQL* new_handle() {
  [[maybe_unused]] static const int once = mysql_library_init(0, nullptr, nullptr);
  MYSQL* handle = mysql_init(nullptr);
  if (!handle) throw std::bad_alloc();
  return handle;
}

void set_options(MYSQL* handle, const Login& login) {
  const unsigned tcp = MYSQL_PROTOCOL_TCP;
  const unsigned local_files = 0;  // Or the server could ask for any file of this machine.
  const unsigned read_seconds = login.read_timeout.count();
  const my_bool wants_tls = login.tls != Tls::disabled ? 1 : 0;
  const my_bool verifies = login.tls == Tls::verify_identity ? 1 : 0;
  mysql_options(handle, MYSQL_OPT_PROTOCOL, &tcp);
  mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &local_files);
  mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, kLoginPlugins);
  mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &kConnectSeconds);
  mysql_options(handle, MYSQL_OPT_READ_TIMEOUT, &read_seconds);
  mysql_options(handle, MYSQL_OPT_WRITE_TIMEOUT, &read_seconds);
  mysql_options(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &kLargestPacket);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &wants_tls);  // Despite its name, it only prefers TLS.
  mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
  if (verifies != 0 && !login.ca_file.empty()) mysql_options(handle, MYSQL_OPT_SSL_CA, login.ca_file.c_str());
}

std::string enclose(std::string_view text, char quote, std::string_view doubled) {
  std::string quoted(1, quote);
  for (const char byte : text) quoted.append(doubled.find(byte) == std::string_view::npos ? 1 : 2, byte);
  return quoted + quote;
}

}  // namespace

std::string_view tls_name(Tls mode) {
  constexpr std::string_view kNames[] = {"disabled", "preferred", "required", "verify_identity"};
  return kNames[static_cast<size_t>(mode)];
}

Tls parse_tls(std::string_view name) {
  for (const Tls mode : {Tls::disabled, Tls::preferred, Tls::required, Tls::verify_identity}) {
    if (equals_ignoring_case(name, tls_name(mode))) return mode;
  }
  throw Error(ErrorCode::BAD_ARGUMENTS, "The TLS mode {} is not disabled, preferred, required or verify_identity.",
              quote_string(name));
}

ServerError::ServerError(unsigned number, std::string_view address, std::string_view text)
    : Error(code_of(number), "MySQL at {}: {} (error {}).", address, text, number), number_(number) {}

Connection::Connection(const Login& login, Cancellation* cancellation)
    : address_(fmt::format("{}:{}", login.host, login.port)),
      cancellation_(cancellation),
      handle_(new_handle(), mysql_close) {
  if (cancellation_) cancellation_->check();
  MYSQL* handle = handle_.get();
  set_options(handle, login);
  if (!mysql_real_connect(handle, login.host.c_str(), login.user.c_str(), login.password.c_str(), nullptr, login.port,
                          nullptr, 0)) {
    fail();
  }
  if (login.tls >= Tls::required && !mysql_get_ssl_cipher(handle)) {
    throw ServerError(CR_SSL_CONNECTION_ERROR, address_, "TLS is required, but the server does not offer it");
  }
  is_mariadb_ = mariadb_connection(handle) != 0;
  execute("SET NAMES utf8mb4");
  execute(kSessionSettings);
  execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ");
  socket_ = fcntl(mysql_get_socket(handle), F_DUPFD_CLOEXEC, 0);
  if (cancellation_) cancellation_->watch(socket_);
}

Connection::~Connection() {
  if (cancellation_) cancellation_->forget(socket_);
  close(socket_);
}

void Connection::fail() const {
  if (cancellation_) cancellation_->check();
  throw ServerError(mysql_errno(handle_.get()), address_, mysql_error(handle_.get()));
}

void Connection::stream(std::string_view sql, const std::function<void(Row)>& visit) {
  MYSQL* handle = handle_.get();
  if (mysql_real_query(handle, sql.data(), sql.size()) != 0) fail();
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> result(mysql_use_result(handle), mysql_free_result);
  std::vector<Field> fields(mysql_field_count(handle));
  try {
    while (char* const* row = result ? mysql_fetch_row(result.get()) : nullptr) {
      const auto* lengths = mysql_fetch_lengths(result.get());
      for (size_t i = 0; i < fields.size(); ++i) fields[i] = row[i] ? Field({row[i], lengths[i]}) : std::nullopt;
      visit(fields);
    }
  } catch (...) {
    shutdown(socket_, SHUT_RDWR);
    throw;
  }
  if (mysql_errno(handle) != 0) fail();
}

void Connection::execute(std::string_view sql) {
  stream(sql, [](Row /*row*/) {});
}

TextRows Connection::rows(std::string_view sql) {
  TextRows rows;
  stream(sql, [&](Row row) {
    rows.emplace_back();
    for (const Field& field : row) rows.back().emplace_back(field.value_or(""));
  });
  return rows;
}

std::string Connection::value(std::string_view sql) {
  const TextRows all = rows(sql);
  return all.empty() ? "" : all[0].at(0);
}

// The library has no public call for MySQL's COM_BINLOG_DUMP_GTID.
void Connection::send_command(uint8_t command, std::string_view payload) {
  constexpr my_bool kWithoutReply = 1;
  MYSQL* handle = handle_.get();
  const auto code = static_cast<enum_server_command>(command);
  if (handle->methods->db_command(handle, code, payload.data(), payload.size(), kWithoutReply, nullptr) != 0) fail();
}

std::string_view Connection::read_packet() {
  const size_t size = mysql_net_read_packet(handle_.get());
  if (size == packet_error) fail();
  return {reinterpret_cast<const char*>(handle_->net.read_pos), size};
}

std::string quote_name(std::string_view name) { return enclose(name, '`', "`"); }

std::string quote_name(std::string_view database, std::string_view table) {
  return quote_name(database) + "." + quote_name(table);
}

std::string quote_text(std::string_view text) { return enclose(text, '\'', "'\\"); }

}  // namespace varve::mysql
