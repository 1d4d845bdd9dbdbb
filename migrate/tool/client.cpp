#include "migrate/tool/client.h"

#include <curl/curl.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <exception>

#include "core/error.h"
#include "core/text/escape.h"
#include "core/text/strings.h"
#include "migrate/tool/stop.h"

namespace varve {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kBufferBytes = 512 << 10;

// An error that follows part of a result lies within its last bytes, so they are held back.
constexpr size_t kLateErrorBytes = 16 << 10;

// Takes over a string that curl allocated.
std::string take(char* text, std::optional<size_t> size = std::nullopt) {
  const std::unique_ptr<char, void (*)(void*)> owner(text, curl_free);
  if (!text) return "";
  return size ? std::string(text, *size) : std::string(text);
}

std::string url_encode(const std::string& text) {
  return take(curl_easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())));
}

std::string url_decode(const std::string& text) {
  int size = 0;
  char* decoded = curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size);
  return take(decoded, size);
}

std::optional<std::string> option_or_variable(const Arguments& arguments, const std::string& name) {
  if (arguments.has(name)) return arguments.text(name);
  std::string variable = "VARVE_" + to_upper(name);
  std::ranges::replace(variable, '-', '_');
  const char* value = std::getenv(variable.c_str());
  return value ? std::optional<std::string>(value) : std::nullopt;
}

// From "Code: 60. DB::Exception: The message. (UNKNOWN_TABLE) (version 26.7.2.1)", among other text.
std::optional<Error> parse_server_error(std::string_view text) {
  constexpr std::string_view kCodeMark = "Code: ";
  constexpr std::string_view kMessageMark = ". DB::Exception: ";
  const size_t code_at = text.find(kCodeMark);
  const size_t message_at = text.find(kMessageMark, code_at);
  if (message_at == std::string_view::npos) return std::nullopt;
  int code = 0;
  std::from_chars(text.data() + code_at + kCodeMark.size(), text.data() + message_at, code);
  std::string_view message = text.substr(message_at + kMessageMark.size());
  message = message.substr(0, message.rfind(" (version "));
  return Error(static_cast<ErrorCode>(code), "{}", message.substr(0, message.rfind(" (")));
}

// One request and its reply. No exception may pass through curl, so its callbacks keep theirs for later.
class Transfer {
 public:
  Transfer(CURL* curl, const ServerAddress& address, const Request& request)
      : curl_(curl), address_(address), request_(request) {}

  Reply perform() {
    curl_easy_reset(curl_);
    set_destination();
    set_body();
    const CURLcode outcome = curl_easy_perform(curl_);
    if (failure_) std::rethrow_exception(failure_);
    if (outcome == CURLE_ABORTED_BY_CALLBACK) check_stop();
    if (outcome != CURLE_OK || status() != 200) {
      const size_t error_at = find_error();
      if (request_.result && error_at != std::string::npos) request_.result->write({body_.data(), error_at});
      throw explain(outcome, error_at);
    }
    if (request_.result) request_.result->write(std::exchange(body_, {}));
    return {.body = std::move(body_),
            .summary = header("X-ClickHouse-Summary"),
            .has_result = !header("X-ClickHouse-Format").empty(),
            .was_streamed = header("Content-Length").empty(),
            .was_deduplicated = header("X-Varve-Deduplicated") == "1"};
  }

 private:
  void set_destination() {
    std::map<std::string, std::string> parameters = request_.parameters;
    parameters.insert(address_.parameters.begin(), address_.parameters.end());
    if (request_.data) parameters["query"] = request_.sql;
    std::vector<std::string> pairs;
    pairs.reserve(parameters.size());
    for (const auto& [name, value] : parameters) pairs.push_back(url_encode(name) + '=' + url_encode(value));

    curl_easy_setopt(curl_, CURLOPT_URL, (address_.url + '?' + join(pairs, "&")).c_str());
    curl_easy_setopt(curl_, CURLOPT_USERNAME, address_.user.c_str());
    curl_easy_setopt(curl_, CURLOPT_PASSWORD, address_.password.c_str());
    if (!address_.ca_file.empty()) curl_easy_setopt(curl_, CURLOPT_CAINFO, address_.ca_file.c_str());
    curl_easy_setopt(curl_, CURLOPT_PROXY, "");
    curl_easy_setopt(curl_, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl_, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    curl_easy_setopt(curl_, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl_, CURLOPT_NOPROGRESS, static_cast<long>(request_.outlasts_stop));
    curl_easy_setopt(curl_, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl_, CURLOPT_WRITEFUNCTION, on_received);
    curl_easy_setopt(curl_, CURLOPT_WRITEDATA, this);
  }

  void set_body() {
    headers_.reset(curl_slist_append(nullptr, "Content-Type: application/octet-stream"));
    curl_easy_setopt(curl_, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl_, CURLOPT_POST, 1L);
    if (request_.data) {
      curl_easy_setopt(curl_, CURLOPT_UPLOAD_BUFFERSIZE, kBufferBytes);
      curl_easy_setopt(curl_, CURLOPT_READFUNCTION, on_sending);
      curl_easy_setopt(curl_, CURLOPT_READDATA, this);
    } else {
      curl_easy_setopt(curl_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.sql.size()));
      curl_easy_setopt(curl_, CURLOPT_POSTFIELDS, request_.sql.data());
    }
  }

  static int on_progress(void*, curl_off_t, curl_off_t, curl_off_t, curl_off_t) { return is_stop_requested(); }

  static size_t on_sending(char* into, size_t /*one*/, size_t capacity, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      return transfer.request_.data->read(into, capacity);
    } catch (...) {
      transfer.failure_ = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  static size_t on_received(char* bytes, size_t /*one*/, size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      transfer.receive({bytes, size});
      return size;
    } catch (...) {
      transfer.failure_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  void receive(std::string_view bytes) {
    body_.append(bytes);
    if (!request_.result || body_.size() < 4 * kLateErrorBytes || status() != 200) return;
    const size_t safe_bytes = body_.size() - kLateErrorBytes;
    request_.result->write({body_.data(), safe_bytes});
    body_.erase(0, safe_bytes);
  }

  long status() const {
    long code = 0;
    curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  std::string header(const char* name) const {
    curl_header* found = nullptr;
    return curl_easy_header(curl_, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
  }

  // In the body of a failed request. Rows may precede it.
  size_t find_error() const {
    return status() == 200 ? body_.rfind("\r\n__exception__\r\n" + header("X-ClickHouse-Exception-Tag")) : 0;
  }

  Error explain(CURLcode outcome, size_t error_at) const {
    if (error_at != std::string::npos) {
      if (std::optional<Error> error = parse_server_error(std::string_view(body_).substr(error_at))) return *error;
    }
    if (outcome == CURLE_SSL_CACERT_BADFILE) {
      return {ErrorCode::OPENSSL_ERROR, "Cannot read certificates from {}. --ca-file takes a PEM file",
              address_.ca_file};
    }
    if (outcome == CURLE_PEER_FAILED_VERIFICATION) {
      return {ErrorCode::OPENSSL_ERROR,
              "The certificate of {} is refused. It must name that host, and a private authority needs --ca-file",
              address_.url};
    }
    if (outcome != CURLE_OK) {
      return {ErrorCode::NETWORK_ERROR, "No answer from {}: {}", address_.url, curl_easy_strerror(outcome)};
    }
    const bool is_from_gateway = status() >= 502 && status() <= 504;
    return {is_from_gateway ? ErrorCode::NETWORK_ERROR : ErrorCode::RECEIVED_ERROR_FROM_REMOTE_IO_SERVER,
            "{} answered with HTTP status {}, and not as a Varve server does", address_.url, status()};
  }

  CURL* const curl_;
  const ServerAddress& address_;
  const Request& request_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::string body_;
  std::exception_ptr failure_;
};

}  // namespace

ServerAddress parse_server_url(const std::string& url) {
  const bool has_scheme = url.find("://") != std::string::npos;
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, 0);
    return take(text);
  };
  const CURLUcode outcome = curl_url_set(parsed.get(), CURLUPART_URL, (has_scheme ? url : "http://" + url).c_str(), 0);
  if (outcome != CURLUE_OK || (part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https")) {
    throw UsageError("the server's URL must be like http://host:8123");
  }

  std::string port = part(CURLUPART_PORT);
  if (port.empty() && !has_scheme) port = "8123";
  ServerAddress address{.url = fmt::format("{}://{}{}{}{}", part(CURLUPART_SCHEME), part(CURLUPART_HOST),
                                           port.empty() ? "" : ":", port, part(CURLUPART_PATH)),
                        .password = url_decode(part(CURLUPART_PASSWORD))};
  if (const std::string user = part(CURLUPART_USER); !user.empty()) address.user = url_decode(user);

  const std::string query = part(CURLUPART_QUERY);
  for (const std::string_view pair : split(query, '&')) {
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string name = url_decode(std::string(pair.substr(0, equals)));
    std::string& value = name == "user"       ? address.user
                         : name == "password" ? address.password
                                              : address.parameters[name];
    value = url_decode(std::string(pair.substr(equals + 1)));
  }
  return address;
}

std::vector<Option> server_options() {
  return {
      {.name = "url", .value = "URL", .help = "The Varve server. Default: $VARVE_URL, or http://127.0.0.1:8123."},
      {.name = "user", .value = "NAME", .help = "Default: $VARVE_USER, or default."},
      {.name = "password", .value = "TEXT", .help = "Default: $VARVE_PASSWORD, which other users cannot see."},
      {.name = "ca-file", .value = "FILE", .help = "A private authority to trust for https. Default: $VARVE_CA_FILE."}};
}

ServerAddress server_address(const Arguments& arguments) {
  ServerAddress address = parse_server_url(option_or_variable(arguments, "url").value_or("127.0.0.1"));
  address.user = option_or_variable(arguments, "user").value_or(address.user);
  address.password = option_or_variable(arguments, "password").value_or(address.password);
  address.ca_file = option_or_variable(arguments, "ca-file").value_or("");
  return address;
}

Client::Client(ServerAddress address) : address_(std::move(address)), curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) throw Error(ErrorCode::NETWORK_ERROR, "libcurl failed to start");
}

Client::~Client() = default;

Reply Client::send(const Request& request) {
  if (!request.outlasts_stop) check_stop();
  return Transfer(curl_.get(), address_, request).perform();
}

std::vector<std::vector<std::string>> Client::rows(std::string sql) {
  const std::string text = send({.sql = std::move(sql), .parameters = {{"default_format", "TabSeparated"}}}).body;
  std::vector<std::vector<std::string>> rows;
  if (text.empty()) return rows;
  for (const std::string_view line : split({text.data(), text.size() - 1}, '\n')) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const std::string_view field : split(line, '\t')) {
      row.emplace_back(field == "\\N" ? field : "");
      if (row.back().empty()) append_unescaped(field, row.back());
    }
  }
  return rows;
}

}  // namespace varve
