#include "query/access/rights.h"

#include "config/config.h"
#include "core/text/strings.h"
#include "query/table/tables.h"

namespace varve {
namespace {

bool allows(const Rights* rights, const TablesSnapshot& snapshot, Right right, std::string_view database) {
  if (rights == nullptr) return true;
  return right <= (is_builtin_database(snapshot.catalog(), database) ? Right::read : rights->on(database));
}

void require(const Rights* rights, const TablesSnapshot& snapshot, Right right, std::string_view database) {
  if (allows(rights, snapshot, right, database)) return;
  if (is_builtin_database(snapshot.catalog(), database)) {
    require_server_admin(rights, fmt::format("changing the database {}", database));
  }
  throw Error(ErrorCode::ACCESS_DENIED,
              "{0}: Not enough privileges: this needs the right `{1}` on the database {2}. It is given under "
              "users.{0}.rights in the configuration.",
              rights->user(), name_of(right), backquote_if_needed(database));
}

}  // namespace

Right Rights::on(std::string_view database) const {
  auto entry = granted_.find(database);
  if (entry == granted_.end()) entry = granted_.find(kEveryDatabase);
  return entry == granted_.end() ? Right::none : entry->second;
}

std::shared_ptr<const Rights> rights_of(const std::string& user, const Config& config) {
  if (user.empty()) return nullptr;
  const auto found = config.users.find(user);
  if (found == config.users.end()) {
    throw Error(ErrorCode::ACCESS_DENIED, "{}: Node {} has no such user. Give all nodes the same `users`.", user,
                config.node);
  }
  const std::optional<DatabaseRights>& granted = found->second.rights;
  return granted ? std::make_shared<Rights>(user, *granted) : nullptr;
}

std::string acting_user(const QueryContext& context) { return context.rights ? context.rights->user() : ""; }

bool is_server_admin(const QueryContext& context) { return !context.rights; }

bool has_right(const QueryContext& context, Right right, std::string_view database) {
  return allows(context.rights.get(), *context.snapshot, right, database);
}

void require_server_admin(const Rights* rights, std::string_view action) {
  if (rights == nullptr) return;
  throw Error(ErrorCode::ACCESS_DENIED,
              "{}: Not enough privileges: {} is only for a server admin, which is a user with no `rights` in the "
              "configuration.",
              rights->user(), action);
}

void require_server_admin(const QueryContext& context, std::string_view action) {
  require_server_admin(context.rights.get(), action);
}

void require_right(const QueryContext& context, Right right, std::string_view database) {
  require(context.rights.get(), *context.snapshot, right, database);
}

void require_usable_database(const Rights* rights, const TablesSnapshot& snapshot, std::string_view database) {
  if (database != kDefaultDatabase) require(rights, snapshot, Right::read, database);
  snapshot.require_database(database);
}

}  // namespace varve
