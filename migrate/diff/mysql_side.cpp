// MySQL only sends its rows, and they are hashed here. Its own functions could hash nothing but rounded text.
#include <algorithm>
#include <mutex>

#include "core/text/strings.h"
#include "migrate/diff/literals.h"
#include "migrate/mysql/column_builder.h"
#include "migrate/mysql/hidden_members.h"
#include "migrate/mysql/key_ranges.h"
#include "migrate/mysql/schema/translate.h"
#include "migrate/mysql/server.h"
#include "migrate/tool/mysql_sessions.h"

namespace varve::diff {
namespace {

constexpr size_t kQueryRows = 200'000;  // No query keeps the server from purging old row versions for long.
constexpr size_t kQueryKeys = 500;
constexpr size_t kBatchBytes = 4 << 20;

class MySqlTable final : public TableSide {
 public:
  MySqlTable(MySqlSessions& sessions, FoundTable found, const std::string& create)
      : sessions_(sessions), found_(std::move(found)), table_(mysql::parse_create_table(create)) {
    mysql::reveal_members(sessions[0], found_.name.database, found_.name.table, table_);
    structure_ = {.columns = mysql::translate_columns(table_), .estimated_rows = found_.estimated_rows};
    for (const mysql::Column& column : table_.columns) {
      if (column.is_generated) structure_.generated.insert(column.name);
    }
  }

  const Structure& structure() const override { return structure_; }

  std::vector<std::string> key() override {
    std::vector<std::string> names;
    names.reserve(table_.key.size());
    for (const size_t position : table_.key) names.push_back(table_.columns[position].name);
    return names;
  }

  std::vector<Checksum> chunk_checksums(const Shape& shape, ProgressLine& progress) override {
    std::vector<Checksum> checksums(shape.chunks);
    read(shape, ranges(), [&](size_t /*query*/, Digester& digester, const Chunk& rows) {
      const Chunk digest = digester.digest(rows);
      const std::vector<uint32_t> chunks = digester.chunks_of(digest);
      const std::span<const uint64_t> hashes = digest.columns.back().values<uint64_t>();
      progress.advance(rows.rows, rows.rows);
      const std::lock_guard lock(mutex_);
      for (size_t row = 0; row < rows.rows; ++row) checksums[chunks[row]].add({1, hashes[row]});
    });
    return checksums;
  }

  void visit_digests(const Shape& shape, const std::vector<bool>& is_chunk_wanted, const Visitor& visit) override {
    read(shape, ranges(), [&](size_t /*query*/, Digester& digester, const Chunk& rows) {
      const Chunk digest = digester.digest(rows);
      const std::vector<uint32_t> chunks = digester.chunks_of(digest);
      visit_some(digest, visit, [&](size_t row) { return is_chunk_wanted[chunks[row]]; });
    });
  }

  // Under its collation, the server finds a row for each of 'a' and 'A'. Only the query with its very key may give it.
  void visit_rows(const Shape& shape, const Chunk& keys, const Visitor& visit) override {
    const size_t step = shape.key.empty() ? std::max<size_t>(keys.rows, 1) : kQueryKeys;
    std::vector<std::set<std::string>> wanted((keys.rows + step - 1) / step);
    std::vector<std::string> conditions(wanted.size());
    for (size_t row = 0; row < keys.rows; ++row) {
      wanted[row / step].insert(key_bytes(keys, keys.columns.size(), row));
      if (!shape.key.empty())
        conditions[row / step] += (row % step == 0 ? "" : " OR ") + condition_of(shape, keys, row);
    }
    read(shape, shape.key.empty() ? ranges() : conditions, [&](size_t query, Digester& digester, const Chunk& rows) {
      const Chunk digest = digester.digest(rows);
      const std::set<std::string>& own = wanted.at(shape.key.empty() ? 0 : query);
      visit_some(rows, visit, [&](size_t row) { return own.contains(key_bytes(digest, keys.columns.size(), row)); });
    });
  }

 private:
  using Consumer = std::function<void(size_t query, Digester& digester, const Chunk& rows)>;

  std::vector<std::string> ranges() {
    if (table_.key.empty()) return {"TRUE"};
    if (!ranges_.empty()) return ranges_;
    for (const mysql::KeyRange& range :
         mysql::split_by_key(sessions_[0], found_.name.database, table_, kQueryRows, found_.estimated_rows)) {
      ranges_.push_back(mysql::key_condition(table_, range));
    }
    return ranges_;
  }

  const mysql::Column& column_at(const Shape& shape, size_t position) const {
    return table_.columns[table_.find_column(shape.columns[position].name).value()];
  }

  std::string condition_of(const Shape& shape, const Chunk& keys, size_t row) const {
    std::vector<std::string> equalities;
    for (size_t i = 0; i < shape.key.size(); ++i) {
      const mysql::Column& column = column_at(shape, shape.key[i]);
      equalities.push_back(mysql::quote_name(column.name) + " = " + mysql_literal(column, keys.columns[i], row));
    }
    return join(equalities, " AND ");
  }

  // Calls `consume` from several threads.
  void read(const Shape& shape, const std::vector<std::string>& conditions, const Consumer& consume) {
    mysql::Table shown{.key = shape.key};
    for (size_t i = 0; i < shape.columns.size(); ++i) shown.columns.push_back(column_at(shape, i));
    const std::string select = fmt::format("SELECT {} FROM {} WHERE ({}\n) AND ", mysql::select_list(shown),
                                           mysql::quote_name(found_.name.database, found_.name.table),
                                           shape.where.empty() ? "TRUE" : shape.where);
    sessions_.run(conditions.size(), [&](mysql::Connection& connection, size_t query) {
      Digester digester(shape);
      mysql::RowBuilder builder(shown);
      size_t bytes = 0;
      connection.stream(select + '(' + conditions[query] + ')', [&](mysql::Row row) {
        builder.append(row);
        for (const mysql::Field& field : row) bytes += field ? field->size() : 0;
        if (builder.size() < kVectorRows && bytes < kBatchBytes) return;
        bytes = 0;
        consume(query, digester, builder.finish());
      });
      if (builder.size() > 0) consume(query, digester, builder.finish());
    });
  }

  void visit_some(const Chunk& chunk, const Visitor& visit, const std::function<bool(size_t row)>& is_wanted) {
    std::vector<uint32_t> selected;
    for (uint32_t row = 0; row < chunk.rows; ++row) {
      if (is_wanted(row)) selected.push_back(row);
    }
    if (selected.empty()) return;
    const std::lock_guard lock(mutex_);
    visit(chunk.take(selected));
  }

  MySqlSessions& sessions_;
  const FoundTable found_;
  mysql::Table table_;
  Structure structure_;
  std::vector<std::string> ranges_;
  std::mutex mutex_;
};

class MySqlSide final : public Side {
 public:
  MySqlSide(mysql::Login login, size_t threads) : login_(std::move(login)), threads_(threads) {}

  std::string address() const override { return fmt::format("mysql://{}:{}", login_.host, login_.port); }

  std::set<SourceTable> tables(const TableChoice& choice) override {
    std::set<SourceTable> names;
    for (const FoundTable& found : find_tables(sessions()[0], choice)) {
      names.insert(found.name);
      estimates_[found.name] = found.estimated_rows;
    }
    return names;
  }

  std::unique_ptr<TableSide> open(const SourceTable& table) override {
    const std::optional<std::string> create = mysql::show_create_table(sessions()[0], table.database, table.table);
    if (!create) return nullptr;
    return std::make_unique<MySqlTable>(*sessions_, FoundTable{table, "", estimates_[table]}, *create);
  }

 private:
  MySqlSessions& sessions() {
    if (!sessions_ || sessions_->has_failed()) sessions_ = std::make_unique<MySqlSessions>(login_, threads_);
    return *sessions_;
  }

  const mysql::Login login_;
  const size_t threads_;
  std::unique_ptr<MySqlSessions> sessions_;
  std::map<SourceTable, uint64_t> estimates_;
};

}  // namespace

std::unique_ptr<Side> make_mysql_side(const mysql::Login& login, size_t threads) {
  return std::make_unique<MySqlSide>(login, threads);
}

}  // namespace varve::diff
