// The files of a MySQL dump: rows in SQL and in CSV, and the metadata.
#include "migrate/dump/metadata.h"
#include "migrate/dump/row_parser.h"
#include "tests/fuzz/target.h"

namespace varve::fuzz {
namespace {

// Reads every byte of every field, so that the sanitizer sees one that points astray.
void read_rows(dump::RowParser& parser) {
  while (const std::optional<mysql::Row> row = parser.next()) {
    for (const mysql::Field& field : *row) {
      const std::string copy(field.value_or(""));
      VARVE_ASSERT(copy.size() <= parser.bytes_taken());
    }
  }
}

void parse_sql(std::string_view text) {
  MemoryInput input(text);
  read_rows(*dump::make_sql_parser(input, {}));
}

// The first byte chooses the dialect.
void parse_csv(std::string_view text) {
  if (text.empty()) return;
  const auto has = [&](int bit) { return (text[0] >> bit & 1) != 0; };
  const dump::Dialect dialect{.has_backslash_escapes = !has(0),
                              .has_header = !has(1),
                              .separator = has(2) ? "|+|" : ",",
                              .quote = has(3) ? "" : "\"",
                              .line_end = has(4) ? "<>" : "\r\n"};
  MemoryInput input(text.substr(1));
  read_rows(*dump::make_csv_parser(input, dialect));
}

std::vector<std::string> sql_seeds() {
  return {
      "/*!40101 SET NAMES binary*/;\n/*!40103 SET TIME_ZONE='+00:00' */;\nINSERT INTO `t` VALUES\n"
      "(1,'it\\'s',x'00ff',NULL),\n(-2.5e-7,\"a\"\"b\",0x41,CONVERT(\"{}\" USING UTF8MB4));\n",
      "-- note\n/* note */ SET SQL_MODE='NO_BACKSLASH_ESCAPES';\nREPLACE INTO d.t (`a`, b) VALUES (_binary '\\', "
      "2);\n"};
}

std::vector<std::string> csv_seeds() {
  return {"@\"a\",\"b\"\r\n1,\"x\\\"y\\n\"\r\n\\N,\"\"\n", "A\"a\"\n\"x\"\"\\\"\n", "^1|+|x\\|y<>\\N|+|<>"};
}

std::vector<std::string> metadata_seeds() {
  const dump::Metadata own{.started = "now",
                           .finished = "then",
                           .position = mysql::Position::parse("binlog.000001:4;0-1-7"),
                           .options = {{"csv-separator", "\t"}},
                           .files = {{"d.t.000000000.csv", 7}}};
  return {own.text(), "# Started dump at: now\n[master]\nFile = b.1\nPosition = 4\n# Finished dump at: then\n"};
}

}  // namespace

void add_dump_targets(Targets& targets) {
  targets.push_back({"dump-sql", parse_sql, sql_seeds});
  targets.push_back({"dump-csv", parse_csv, csv_seeds});
  targets.push_back(
      {"dump-metadata", [](std::string_view text) { dump::Metadata::parse(text).text(); }, metadata_seeds});
}

}  // namespace varve::fuzz
