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

std::string epochs_to_text(const Epochs& epochs) {
  std::string text;
  for (const uint64_t start : epochs) text += fmt::format("restored at: {}\n", start);
  return text;
}

Epochs read_epochs(LineReader& in) {
  Epochs epochs;
  while (in.next_starts_with("restored at: ")) epochs.push_back(in.number(in.field("restored at")));
  return epochs;
}

// The epochs come first, so that a release which would drop them refuses the log.
std::string log_head_text(const TablePaths& paths, uint64_t entries, const Epochs& epochs) {
  return fmt::format("{}table id: {}\nentries: {}\n", epochs_to_text(epochs), paths.id, entries);
}

std::string lost_log_text(const TablePaths& paths) { return fmt::format("lost table id: {}\n", paths.id); }

bool is_live_log(const TablePaths& paths, const std::optional<Znode>& znode) {
  return znode && znode->data.find(fmt::format("table id: {}\nentries: ", paths.id)) != std::string::npos;
}

LogHead log_head_from(const TablePaths& paths, const std::optional<Znode>& znode) {
  if (!is_live_log(paths, znode)) fail_table_is_gone(paths);
  LineReader in(znode->data, "The table's log in ZooKeeper");
  Epochs epochs = read_epochs(in);
  in.field("table id");
  return {in.number(in.field("entries")), znode->stat.version, std::move(epochs)};
}

std::string host_text(std::string_view address) { return fmt::format("address: {}\n", address); }

std::string address_from_host(std::string_view text) {
  return std::string(LineReader(text, "A replica's host in ZooKeeper").field("address"));
}

void fail_table_is_gone(const TablePaths& paths) {
  throw Error(ErrorCode::TABLE_IS_READ_ONLY,
              "ZooKeeper no longer has this table at {}, or has lost its latest commits. Its rows can still be read. "
              "To write again, run SYSTEM RESTORE REPLICA on one of its replicas.",
              paths.root);
}

}  // namespace varve
