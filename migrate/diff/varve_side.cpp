// Varve hashes its rows itself, so only checksums and the rows that differ cross the network.
#include "core/text/strings.h"
#include "formats/binary/native_block.h"
#include "migrate/diff/literals.h"
#include "migrate/load/new_table.h"
#include "migrate/load/target.h"
#include "migrate/tool/client.h"

namespace varve::diff {
namespace {

// False for a database that follows nothing, or is paused.
bool has_running_follower(Client& client, const std::string& database) {
  const std::string sql =
      "SELECT 1 FROM system.followed_tables WHERE state NOT IN ('paused', 'refused') AND database = ";
  return !client.rows(sql + quote_string(database) + " LIMIT 1").empty();
}

void wait_for_follower(Client& client, const std::string& database) {
  if (has_running_follower(client, database))
    client.execute(fmt::format("ALTER DATABASE {} SYNC", backquote(database)));
}

class VarveTable final : public TableSide {
 public:
  VarveTable(Client& client, load::Target target) : client_(client), target_(std::move(target)) {
    const ast::TableName& name = target_.definition.name;
    const std::string follower = fmt::format("SELECT 1 FROM system.followed_tables WHERE database = {} AND table = {}",
                                             quote_string(name.database), quote_string(name.table));
    structure_ = {.columns = target_.columns(), .is_followed = !client_.rows(follower).empty()};
    const bool combines_rows = target_.is_merge_tree() && target_.plain_engine() != "MergeTree";
    from_ = target_.name() + (combines_rows ? " FINAL" : "");
    structure_.estimated_rows = std::stoull(client_.rows("SELECT count() FROM " + target_.name()).at(0).at(0));
  }

  const Structure& structure() const override { return structure_; }

  // A sorting key need not tell rows apart, and one that does so poorly would name thousands for each that differs.
  std::vector<std::string> key() override {
    const ast::ExpressionPtr& order = target_.definition.engine.order_by;
    if (!order) return {};
    const auto* tuple = order->as<ast::Function>();
    std::vector<std::string> names;
    std::vector<std::string> quoted;
    for (const ast::ExpressionPtr& item :
         tuple && tuple->name == "tuple" ? tuple->arguments : ast::Expressions{order}) {
      const auto* name = item->as<ast::Identifier>();
      const std::optional<size_t> position =
          name ? load::find_column(structure_.columns, name->full_name()) : std::nullopt;
      if (!position) continue;
      const Column& column = structure_.columns[*position];
      if (column.type.is_nullable() || column.type.is_nested() || column.type.is_float()) continue;
      names.push_back(column.name);
      quoted.push_back(backquote(column.name));
    }
    if (names.empty()) return {};
    const std::string sql = fmt::format("SELECT uniq({}) >= 0.9 * count() FROM {}", hash_sql(quoted), from_);
    return client_.rows(sql).at(0).at(0) == "1" ? names : std::vector<std::string>();
  }

  std::vector<Checksum> chunk_checksums(const Shape& shape, ProgressLine& progress) override {
    std::vector<Checksum> checksums(shape.chunks);
    const std::string items = fmt::format("{}, count(), sum({})", chunk_expression(shape), row_hash_expression(shape));
    visit_result(select(shape, items, "1") + " GROUP BY " + chunk_expression(shape), [&](const Chunk& result) {
      const auto field = [&](size_t column, size_t row) { return result.columns[column].values<uint64_t>()[row]; };
      uint64_t rows = 0;
      for (size_t row = 0; row < result.rows; ++row) {
        checksums.at(field(0, row)) = {field(1, row), field(2, row)};
        rows += field(1, row);
      }
      progress.advance(rows, rows);
    });
    return checksums;
  }

  void visit_digests(const Shape& shape, const std::vector<bool>& is_chunk_wanted, const Visitor& visit) override {
    std::vector<std::string> numbers;
    for (size_t chunk = 0; chunk < shape.chunks; ++chunk) {
      if (is_chunk_wanted[chunk]) numbers.push_back(std::to_string(chunk));
    }
    visit_result(select(shape, join(key_expressions(shape), ", ") + ", " + row_hash_expression(shape),
                        fmt::format("{} IN ({})", chunk_expression(shape), join(numbers, ", "))),
                 visit);
  }

  void visit_rows(const Shape& shape, const Chunk& keys, const Visitor& visit) override {
    std::vector<std::string> names;
    for (const Column& column : shape.columns) names.push_back(backquote(column.name));
    for (const std::string& condition : varve_key_conditions(shape, keys)) {
      visit_result(select(shape, join(names, ", "), condition), [&](Chunk rows) {
        for (size_t i = 0; i < names.size(); ++i) rows.columns[i] = rows.columns[i].with_type(shape.columns[i].type);
        visit(rows);
      });
    }
  }

  void catch_up() override {
    if (!structure_.is_followed) return;
    wait_for_follower(client_, target_.definition.name.database);
    version_ = client_.rows(fmt::format("SELECT max(_version) FROM {} WHERE _sign != 0", target_.name())).at(0).at(0);
  }

  // Naming _sign and _version shows deleted rows too.
  void catch_up_again(const Shape& shape, const Visitor& visit) override {
    if (!structure_.is_followed) return;
    wait_for_follower(client_, target_.definition.name.database);
    visit_result(fmt::format("SELECT DISTINCT {} FROM {} WHERE _version > {} AND _sign != 0",
                             join(key_expressions(shape), ", "), target_.name(), version_),
                 visit);
  }

 private:
  static std::string chunk_expression(const Shape& shape) {
    return fmt::format("toUInt64({} % {})", hash_sql(key_expressions(shape)), shape.chunks);
  }

  std::string select(const Shape& shape, const std::string& items, const std::string& condition) const {
    return fmt::format("SELECT {} FROM {} WHERE ({}\n) AND {}", items, from_, shape.where.empty() ? "1" : shape.where,
                       condition);
  }

  void visit_result(const std::string& sql, const Visitor& visit) {
    const Reply reply = client_.send({.sql = sql,
                                      .parameters = {{"default_format", "Native"},
                                                     {"select_sequential_consistency", "1"},
                                                     {"max_query_size", std::to_string(2 * sql.size())}}});
    MemoryInput body(reply.body);
    for (BufferedInput input(body); !input.at_end();) {
      const NativeBlock block = read_native_block(input);
      if (block.chunk.rows > 0) visit(block.chunk);
    }
  }

  Client& client_;
  const load::Target target_;
  Structure structure_;
  std::string from_;
  std::string version_;  // The highest when it last caught up.
};

class VarveSide final : public Side {
 public:
  explicit VarveSide(const ServerAddress& address) : client_(address) {}

  std::string address() const override { return client_.address().url; }

  std::set<SourceTable> tables(const TableChoice& choice) override {
    std::set<SourceTable> names;
    for (const std::vector<std::string>& row :
         client_.rows("SELECT database, name FROM system.tables WHERE database NOT IN ('system', '') AND NOT "
                      "startsWith(name, '.') "
                      "AND (endsWith(engine, 'MergeTree') OR endsWith(engine, 'Log') OR engine = 'Memory')")) {
      if (choice.accepts({row.at(0), row.at(1)})) names.insert({row[0], row[1]});
    }
    return names;
  }

  // A table that is not there may be on its way from MySQL.
  std::unique_ptr<TableSide> open(const SourceTable& table) override {
    std::optional<load::Target> target = load::find_target(client_, {table.database, table.table});
    if (!target) {
      wait_for_follower(client_, table.database);
      target = load::find_target(client_, {table.database, table.table});
    }
    return target ? std::make_unique<VarveTable>(client_, std::move(*target)) : nullptr;
  }

 private:
  Client client_;
};

}  // namespace

std::unique_ptr<Side> make_varve_side(const ServerAddress& address) { return std::make_unique<VarveSide>(address); }

}  // namespace varve::diff
