// query/access/rights.h: what one user may do, as one version of the configuration has it. See docs/security.md.
//
// A statement's rights are in its context. Null there stands for a server admin or the server's own work.
//
// Thread-safe. Rights never change: a reload takes effect with the next statement.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "config/right.h"

namespace varve {

class TablesSnapshot;
struct Config;
struct QueryContext;

class Rights {
 public:
  Rights(std::string user, DatabaseRights granted) : user_(std::move(user)), granted_(std::move(granted)) {}

  const std::string& user() const { return user_; }
  Right on(std::string_view database) const;

 private:
  std::string user_;
  DatabaseRights granted_;
};

// Null for a server admin, and for the empty name, which no client can give. Throws ACCESS_DENIED for an unknown user.
std::shared_ptr<const Rights> rights_of(const std::string& user, const Config& config);

// What another node passes to rights_of(). It is empty for a server admin, whom all nodes trust as they do this node.
std::string acting_user(const QueryContext& context);

bool is_server_admin(const QueryContext& context);

// Everybody has `read` on the built-in databases, whose tables guard themselves: see query/access/table_access.h.
bool has_right(const QueryContext& context, Right right, std::string_view database);

// These throw ACCESS_DENIED, whether or not the database exists. `action` is a noun, as in "the table function file".
void require_server_admin(const Rights* rights, std::string_view action);
void require_server_admin(const QueryContext& context, std::string_view action);
void require_right(const QueryContext& context, Right right, std::string_view database);

// For the current database, which must exist. Everybody may be in `default`, since clients start there.
void require_usable_database(const Rights* rights, const TablesSnapshot& snapshot, std::string_view database);

}  // namespace varve
