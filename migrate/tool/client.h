// migrate/tool/client.h: runs statements on a Varve server over HTTP.
//
// A server's error is thrown as an Error with its code and message, and a broken connection as NETWORK_ERROR.
// A request ends with QUERY_WAS_CANCELLED soon after Ctrl-C. The client goes straight to its URL: it uses no proxy
// from the environment and follows no redirect, so the password reaches nobody else.
//
// For one thread. It keeps its connection between requests.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/io/stream.h"
#include "migrate/tool/command.h"

namespace varve {

struct ServerAddress {
  std::string url;  // Holds no password, so it may be shown.
  std::string user = "default";
  std::string password;
  std::string ca_file;                            // PEM certificates that an https server's may be signed by.
  std::map<std::string, std::string> parameters;  // Those of the URL, such as `database`. Every request has them.
};

// From "host", "host:port" or "http[s]://user:password@host:port/path?name=value". Throws UsageError.
ServerAddress parse_server_url(const std::string& url);

// --url, --user, --password and --ca-file, and the address that they give, or else VARVE_URL and its kin.
std::vector<Option> server_options();
ServerAddress server_address(const Arguments& arguments);

struct Request {
  std::string sql;
  std::map<std::string, std::string> parameters;  // Settings, `query_id`, `param_NAME` and the like.
  InputStream* data = nullptr;                    // The rows of an INSERT. If it throws, nothing is stored.
  OutputStream* result = nullptr;                 // Takes the result as it arrives, in place of Reply::body.
  bool outlasts_stop = false;                     // For cleaning up after Ctrl-C.
};

struct Reply {
  std::string body;
  std::string summary;  // X-ClickHouse-Summary.
  bool has_result = false;
  bool was_streamed = false;  // The summary then left before the end.
  bool was_deduplicated = false;
};

class Client {
 public:
  explicit Client(ServerAddress address);
  ~Client();

  Reply send(const Request& request);
  void execute(std::string sql) { send({.sql = std::move(sql)}); }

  // A small result as text. NULL is \N.
  std::vector<std::vector<std::string>> rows(std::string sql);

  const ServerAddress& address() const { return address_; }

 private:
  const ServerAddress address_;
  const std::unique_ptr<void, void (*)(void*)> curl_;
};

}  // namespace varve
