#include "backup/place.h"

#include <unistd.h>

#include "core/error.h"
#include "core/text/strings.h"
#include "expr/binder.h"
#include "formats/files/s3_address.h"
#include "sql/ast/expression.h"

namespace varve::backup {
namespace {

constexpr const char* kFile = "File";
constexpr const char* kDisk = "Disk";
constexpr const char* kS3 = "S3";
constexpr const char* kDiskName = "backups";

[[noreturn]] void fail_form() {
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "A backup is at File('name'), Disk('backups', 'name'), S3('url') or S3('url', 'key id', 'secret').");
}

std::vector<std::string> string_arguments(const ast::Function& call, const FunctionContext& functions) {
  std::vector<std::string> strings;
  for (const ast::ExpressionPtr& argument : call.arguments) {
    if (argument->as<ast::Identifier>()) fail_form();
    const ExpressionPtr constant = evaluate_constant(argument, functions);
    if (!constant->value().is<std::string>()) fail_form();
    strings.push_back(constant->value().string());
  }
  return strings;
}

Address s3_address(const std::vector<std::string>& arguments) {
  if (arguments.empty() || arguments.size() == 2 || arguments.size() > 4) fail_form();
  S3Address::parse(arguments[0]);  // Refuses a password in it, before any title shows that.
  Address address{kS3, arguments[0]};
  if (arguments.size() > 1) address.keys = {arguments[1], arguments[2], arguments.size() > 3 ? arguments[3] : ""};
  return address;
}

// The store follows symbolic links as it looks, so this also finds one that leads out.
Location confined(const Address& address, const FileAccess& access) try {
  Location location = access.backup(address.path);
  location.store->find(location.path);
  return location;
} catch (const Error& error) {
  if (error.code() != ErrorCode::PATH_ACCESS_DENIED) throw;
  throw Error(ErrorCode::BAD_ARGUMENTS, "{} does not lead into {}. Name a folder inside it, or change backups_path.",
              address.title(), access.backups_path());
}

}  // namespace

Address Address::parse(const ast::Expression& call, const FunctionContext& functions) {
  const ast::Function& function = *call.as<ast::Function>();
  const std::vector<std::string> arguments = string_arguments(function, functions);
  if (equals_ignoring_case(function.name, kS3)) return s3_address(arguments);
  if (equals_ignoring_case(function.name, kFile) && arguments.size() == 1) return {kFile, arguments[0]};
  if (!equals_ignoring_case(function.name, kDisk) || arguments.size() != 2) fail_form();
  if (arguments[0] == kDiskName) return {kDisk, arguments[1]};
  throw Error(ErrorCode::BAD_ARGUMENTS, "There is no disk {} for backups. The only one is 'backups', at backups_path.",
              quote_string(arguments[0]));
}

ast::ExpressionPtr Address::to_call() const {
  ast::Expressions arguments;
  if (kind == kDisk) arguments.push_back(ast::make_literal(kDiskName));
  arguments.push_back(ast::make_literal(path));
  if (keys) {
    for (const std::string* key : {&keys->access_key_id, &keys->secret_access_key, &keys->session_token}) {
      arguments.push_back(ast::make_literal(*key));
    }
  }
  return ast::make_call(kind, std::move(arguments));
}

std::string Address::title() const {
  return fmt::format("{}({}{})", kind, kind == kDisk ? "'backups', " : "", quote_string(path));
}

Address Address::below(std::string_view folder) const {
  return {kind, fmt::format("{}{}{}", path, path.ends_with('/') ? "" : "/", folder), keys};
}

void Address::borrow_keys(const Address& other) {
  if (keys || kind != kS3 || other.kind != kS3) return;
  if (S3Address::parse(path).bucket_url() == S3Address::parse(other.path).bucket_url()) keys = other.keys;
}

Place::Place(Address address, FileAccess::Purpose purpose, const FileAccess& access) : address_(std::move(address)) {
  const bool is_s3 = address_.kind == kS3;
  Location location = is_s3 ? access.s3(address_.path, address_.keys, purpose) : confined(address_, access);
  store_ = std::move(location.store);
  prefix_ = location.path.ends_with('/') ? location.path : location.path + '/';
  if (prefix_ == "/" || prefix_ == "./") {
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} lacks the name of the backup's own folder.", title());
  }
  if (!is_s3) local_folder_ = access.backups_path() + '/' + prefix_;
}

std::map<std::string, StoredFile> Place::list() const {
  std::map<std::string, StoredFile> files;
  for (const StoredFile& file : store_->list(prefix_)) files[file.path.substr(prefix_.size())] = file;
  return files;
}

std::string Place::read_all(const StoredFile& file) const {
  std::string bytes(file.size, '\0');
  store_->open(file)->read_at(0, bytes.data(), bytes.size());
  return bytes;
}

void Place::remove_if_empty() const {
  if (!local_folder_.empty()) ::rmdir(local_folder_.c_str());
}

}  // namespace varve::backup
