#include "replication/coordinator/zookeeper_calls.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "core/counters.h"
#include "core/error.h"
#include "replication/async/scope.h"

namespace varve {
namespace {

// Room for a sequence number, since the client cuts a created path silently.
constexpr size_t kCreatedPathSlack = 16;

// Lives from its sending until finish().
struct Call {
  explicit Call(Executor& executor) : loop(executor) {}

  Executor& loop;
  Future<ZooReply> future;
  ZooReply reply;
  std::vector<zoo_op_result_t> results;  // Of a multi.
};

// The C client can forget the callbacks of a handle that is being closed, so they are listed here too.
std::mutex unfinished_mutex;
std::map<const void*, const zhandle_t*> unfinished;

Call& call_of(const void* context) { return *static_cast<Call*>(const_cast<void*>(context)); }

void finish(int code, const void* context) {
  const std::shared_ptr<Call> call(&call_of(context));
  call->reply.code = code;
  {
    const std::lock_guard lock(unfinished_mutex);
    unfinished.erase(context);
  }
  call->loop.post([call] { call->future.set_value(std::move(call->reply)); });
}

void on_stat(int code, const Stat* stat, const void* context) {
  if (code == ZOK) {
    call_of(context).reply.znode.stat = {.created_zxid = stat->czxid,
                                         .modified_zxid = stat->mzxid,
                                         .children_zxid = stat->pzxid,
                                         .created_ms = stat->ctime,
                                         .modified_ms = stat->mtime,
                                         .version = stat->version,
                                         .children_version = stat->cversion,
                                         .acl_version = stat->aversion,
                                         .ephemeral_owner = stat->ephemeralOwner,
                                         .data_bytes = stat->dataLength,
                                         .child_count = stat->numChildren};
  }
  finish(code, context);
}

void on_data(int code, const char* data, int length, const Stat* stat, const void* context) {
  if (code == ZOK && length > 0) call_of(context).reply.znode.data.assign(data, length);
  on_stat(code, stat, context);
}

void on_children(int code, const String_vector* children, const void* context) {
  if (code == ZOK) {
    std::vector<std::string>& names = call_of(context).reply.names;
    names.assign(children->data, children->data + children->count);
    std::sort(names.begin(), names.end());
  }
  finish(code, context);
}

void on_sync(int code, const char* /*path*/, const void* context) { finish(code, context); }

void on_multi(int code, const void* context) {
  Call& call = call_of(context);
  const auto failed = std::find_if(call.results.begin(), call.results.end(),
                                   [](const zoo_op_result_t& result) { return result.err != ZOK; });
  if (failed != call.results.end()) call.reply.failed_op = failed - call.results.begin();
  for (std::string& path : call.reply.names) path.resize(std::char_traits<char>::length(path.c_str()));
  finish(code, context);
}

int send_read(zhandle_t* handle, ZooRead what, const char* path, int watch, const Call* call) {
  switch (what) {
    case ZooRead::data: return zoo_aget(handle, path, watch, on_data, call);
    case ZooRead::children: return zoo_aget_children(handle, path, watch, on_children, call);
    case ZooRead::stat: return zoo_aexists(handle, path, watch, on_stat, call);
    case ZooRead::sync: return zoo_async(handle, path, on_sync, call);
  }
  VARVE_UNREACHABLE();
}

int create_flags(ZnodeMode mode) {
  switch (mode) {
    case ZnodeMode::persistent: return ZOO_PERSISTENT;
    case ZnodeMode::ephemeral: return ZOO_EPHEMERAL;
    case ZnodeMode::sequential: return ZOO_PERSISTENT_SEQUENTIAL;
  }
  VARVE_UNREACHABLE();
}

zoo_op_t translate(const ZnodeOp& op, const ACL_vector& acl, std::string& created_path) {
  zoo_op_t raw{};
  const char* path = op.path.c_str();
  const int bytes = static_cast<int>(op.data.size());
  switch (op.kind) {
    case ZnodeOp::Kind::create:
      created_path.resize(op.path.size() + kCreatedPathSlack);
      zoo_create_op_init(&raw, path, op.data.data(), bytes, &acl, create_flags(op.mode), created_path.data(),
                         static_cast<int>(created_path.size()));
      break;
    case ZnodeOp::Kind::set: zoo_set_op_init(&raw, path, op.data.data(), bytes, op.version, nullptr); break;
    case ZnodeOp::Kind::remove: zoo_delete_op_init(&raw, path, op.version); break;
    case ZnodeOp::Kind::check: zoo_check_op_init(&raw, path, op.version); break;
  }
  return raw;
}

Task<ZooReply> send(const zhandle_t* handle, std::function<int(Call&)> request) {
  const Scope* scope = co_await CurrentScope();
  scope->throw_if_cancelled();
  counters::add(counters::Event::zookeeper_requests);
  auto* call = new Call(*scope->runtime().loop);
  const Future<ZooReply> future = call->future;
  {
    const std::lock_guard lock(unfinished_mutex);
    unfinished.emplace(call, handle);
  }
  if (const int code = request(*call); code != ZOK) finish(code, call);
  co_return co_await future.get();
}

}  // namespace

void zoo_close(zhandle_t* handle) {
  zookeeper_close(handle);
  std::vector<const void*> forgotten;
  {
    const std::lock_guard lock(unfinished_mutex);
    for (const auto& [call, owner] : unfinished) {
      if (owner == handle) forgotten.push_back(call);
    }
  }
  for (const void* call : forgotten) finish(ZCLOSING, call);
}

Task<ZooReply> zoo_read(zhandle_t* handle, ZooRead what, std::string path, bool watch) {
  return send(handle,
              [=, path = std::move(path)](Call& call) { return send_read(handle, what, path.c_str(), watch, &call); });
}

void zoo_remove_watch(zhandle_t* handle, ZooWatcherType type, const std::string& path) {
  if (zoo_state(handle) != ZOO_CONNECTED_STATE) return;
  // The client declares a pointer to the callback, and calls it as the callback itself.
  const void_completion_t ignore = [](int /*code*/, const void* /*context*/) {};
  zoo_aremove_all_watches(handle, path.c_str(), type, /*local=*/0, reinterpret_cast<void_completion_t*>(ignore),
                          nullptr);
}

Task<ZooReply> zoo_write(zhandle_t* handle, ZnodeOps ops, ZooAccess access) {
  const ACL_vector* acl = access == ZooAccess::creator ? &ZOO_CREATOR_ALL_ACL : &ZOO_OPEN_ACL_UNSAFE;
  return send(handle, [handle, acl, ops = std::move(ops)](Call& call) {
    call.results.resize(ops.size());
    call.reply.names.resize(ops.size());
    std::vector<zoo_op_t> raw(ops.size());
    for (size_t i = 0; i < ops.size(); ++i) raw[i] = translate(ops[i], *acl, call.reply.names[i]);
    // On a handle whose session has expired, zoo_amulti() frees memory that is not its own. The state is set by the
    // client's thread, so it is newer than what the caller has heard.
    if (zoo_state(handle) != ZOO_CONNECTED_STATE) return static_cast<int>(ZCONNECTIONLOSS);
    return zoo_amulti(handle, static_cast<int>(raw.size()), raw.data(), call.results.data(), on_multi, &call);
  });
}

}  // namespace varve
