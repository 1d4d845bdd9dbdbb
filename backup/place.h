// backup/place.h: where one backup is: a folder inside backups_path, or a prefix under one of the S3 endpoints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "expr/context.h"
#include "formats/files/file_access.h"
#include "sql/ast/fwd.h"

namespace varve::backup {

// What a statement says.
struct Address {
  // File('path'), Disk('backups', 'path') or S3('url'[, 'key id', 'secret'[, 'session token']]).
  static Address parse(const ast::Expression& call, const FunctionContext& functions);

  ast::ExpressionPtr to_call() const;  // With the keys.
  std::string title() const;           // The same as text, without the keys.
  Address below(std::string_view folder) const;

  // Takes the keys of `other` if it has none of its own, and both are in one bucket.
  void borrow_keys(const Address& other);

  std::string kind;  // "File", "Disk" or "S3".
  std::string path;
  std::optional<S3Credentials> keys;
};

// The files directly in it. Thread-safe.
class Place {
 public:
  // Throws unless the configuration allows the address.
  Place(Address address, FileAccess::Purpose purpose, const FileAccess& access);

  const Address& address() const { return address_; }
  std::string title() const { return address_.title(); }

  std::map<std::string, StoredFile> list() const;  // By name, with those of the folders in it.
  std::optional<StoredFile> find(std::string_view name) const { return store_->find(path_of(name)); }
  std::unique_ptr<InputStream> read(const StoredFile& file) const { return store_->read(file); }
  std::string read_all(const StoredFile& file) const;

  std::unique_ptr<NewFile> create(std::string_view name) const { return store_->create(path_of(name)); }
  void remove(std::string_view name) const { store_->remove(path_of(name)); }
  void remove_if_empty() const;

 private:
  std::string path_of(std::string_view name) const { return std::string(prefix_).append(name); }

  Address address_;
  std::shared_ptr<FileStore> store_;
  std::string prefix_;        // Ends in '/'.
  std::string local_folder_;  // Empty on S3.
};

}  // namespace varve::backup
