#include "replication/log/table_znodes.h"

#include "core/error.h"
#include "replication/log/line_reader.h"

namespace varve {
namespace {

constexpr int kMetadataFormatVersion = 1;

}  // namespace

std::string metadata_to_text(const SharedSchema& schema) {
  return fmt::format("metadata format version: {}\nschema version: {}\n{}", kMetadataFormatVersion, schema.version,
                     schema.definition);
}

SharedSchema metadata_from_text(std::string_view text) {
  LineReader in(text, "The table's metadata in ZooKeeper");
  in.require_version("metadata format version", kMetadataFormatVersion);
  return {in.number(in.field("schema version")), std::string(in.rest())};
}

std::string log_head_text(const TablePaths& paths, uint64_t entries) {
  return fmt::format("table id: {}\nentries: {}\n", paths.id, entries);
}

LogHead log_head_from(const TablePaths& paths, const std::optional<Znode>& znode) {
  if (!znode) fail_table_is_gone(paths);
  LineReader in(znode->data, "The table's log in ZooKeeper");
  if (in.field("table id") != paths.id) fail_table_is_gone(paths);
  return {in.number(in.field("entries")), znode->stat.version};
}

std::string host_text(std::string_view address) { return fmt::format("address: {}\n", address); }

std::string address_from_host(std::string_view text) {
  return std::string(LineReader(text, "A replica's host in ZooKeeper").field("address"));
}

void fail_table_is_gone(const TablePaths& paths) {
  throw Error(ErrorCode::TABLE_IS_READ_ONLY,
              "ZooKeeper no longer has this table at {}. Its rows can still be read. To write again, copy them into a "
              "new table with INSERT SELECT.",
              paths.root);
}

}  // namespace varve
