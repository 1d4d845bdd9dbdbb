// client/server_session.h: one session on a server, in which USE, SET and temporary tables last.
//
// A session ends when its server restarts, or after an idle hour. A new one then gets the same USE and SET, so that no
// statement runs in another database or under other settings than the user chose.
#pragma once

#include <string>
#include <vector>

#include "migrate/tool/client.h"
#include "sql/parser.h"

namespace varve::client {

struct SessionStart {
  std::string database;  // Empty for the server's default.
  std::map<std::string, std::string> settings;
  QueryParameters parameters;
};

class ServerSession {
 public:
  ServerSession(const ServerAddress& address, SessionStart start);
  ~ServerSession();

  // send() does this by itself if need be.
  void open();

  Reply send(const Request& request);

  std::string_view database() const;

  // For what the client itself asks: outside the session and the query log, and even while send() runs.
  Client& aside() { return aside_; }

 private:
  Reply send_when_free(Request request);
  void remember(const std::string& sql);

  Client client_;
  Client aside_;
  const std::string id_;
  QueryParameters parameters_;
  std::string database_;
  std::vector<std::string> set_statements_;
  bool is_open_ = false;  // The server has confirmed it.
};

}  // namespace varve::client
