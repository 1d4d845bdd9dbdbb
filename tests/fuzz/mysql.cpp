// MySQL's binlog, its binary JSON and its DDL.
#include "core/io/bytes.h"
#include "migrate/mysql/binlog/packed_values.h"
#include "migrate/mysql/binlog/row_decoder.h"
#include "tests/fuzz/target.h"

namespace varve::fuzz {
namespace {

using namespace std::string_literals;

constexpr const char* kCreate =
    "CREATE TABLE t (id int NOT NULL, note varchar(9) DEFAULT 'a', doc json, price decimal(50, 4), at datetime(3),"
    " span time(6), kind enum('a', 'b'), flags bit(9), code binary(3), PRIMARY KEY (id), UNIQUE KEY u (note(3)),"
    " CONSTRAINT f FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE) ENGINE=InnoDB DEFAULT CHARSET=latin1";

const mysql::Table& sample_table() {
  static const mysql::Table table = mysql::parse_create_table(kCreate);
  return table;
}

// The input is a type and a body for each event, so that a mutation need not mend a header.
void parse_binlog(std::string_view input) {
  constexpr size_t kHeaderBytes = 19;
  mysql::EventParser parser(false);
  mysql::RowDecoder decoder(sample_table());
  mysql::TableMap map;
  for (ByteReader in(input); !in.at_end();) {
    std::string bytes(4, '\0');
    ByteWriter out(bytes);
    out.bytes(in.bytes(1));
    const std::string_view body = in.string();
    out.fixed<uint32_t>(1);
    out.fixed<uint32_t>(kHeaderBytes + body.size());
    bytes.resize(kHeaderBytes);
    out.bytes(body);
    parser.feed(bytes);
    while (const std::optional<mysql::Event> event = parser.next()) {
      if (const auto* found = std::get_if<mysql::TableMap>(&event->body)) map = *found;
      if (const auto* rows = std::get_if<mysql::RowsEvent>(&event->body)) decoder.decode(map, *rows);
    }
  }
  decoder.finish();
}

std::vector<std::string> binlog_seeds() {
  std::string seed;
  ByteWriter out(seed);
  out.fixed<uint8_t>(19);
  out.string("\7\0\0\0\0\0\0\0\1d\0\1t\0\x09\3\x0f\xf5\xf6\x12\x13\xfe\x10\xfe\x0d\x09\0\4\x32\4\3\6\xf7\1\1\1\xfe\3"s);
  out.fixed<uint8_t>(30);
  out.string("\7\0\0\0\0\0\0\0\2\0\x09\xff\xff\0\0\1\0\0\0\1\xe9\2\0\0\0\4\1\x80"s + std::string(22, '\0') +
             "\x99\xb2\x42\0\0\0\0\x80\0\1\0\0\1\2\1\1\1a"s);
  return {seed};
}

void parse_json(std::string_view binary) {
  std::string text;
  mysql::append_json_text(binary, text);
}

std::vector<std::string> json_seeds() {
  return {"\2\1\0\7\0\4\1\0"s, "\0\1\0\x0e\0\x0b\0\1\0\x0c\x0c\0k\1v"s, "\x0b\0\0\0\0\0\0\xf8\x3f"s,
          "\x0f\xf6\4\4\2\x81\2"s};
}

void parse_ddl(std::string_view text) {
  const mysql::LoggedStatement statement{std::string(text), "d"};
  mysql::concerns_database(statement, "other");
  if (mysql::interpret(statement).kind == mysql::StatementMeaning::Kind::alter) {
    mysql::alter_table(sample_table(), statement);
  } else {
    mysql::RowBuilder(mysql::parse_create_table(text)).finish();
  }
}

std::vector<std::string> ddl_seeds() {
  return {kCreate, "ALTER TABLE d.t ADD (a DECIMAL(5,2) DEFAULT -1.5, b SET('x') NOT NULL), CHANGE note n TEXT FIRST",
          "ALTER TABLE t DROP COLUMN IF EXISTS doc, RENAME COLUMN id TO k, /*!50100 ADD INDEX (k), */ RENAME TO u"};
}

}  // namespace

void add_mysql_targets(Targets& targets) {
  targets.push_back({"binlog", parse_binlog, binlog_seeds});
  targets.push_back({"mysql-json", parse_json, json_seeds});
  targets.push_back({"mysql-ddl", parse_ddl, ddl_seeds});
}

}  // namespace varve::fuzz
