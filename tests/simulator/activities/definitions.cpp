#include "tests/simulator/activities/definitions.h"

#include "core/text/strings.h"
#include "tests/simulator/trace.h"

namespace varve::sim {

std::vector<Activity::Statement> Definitions::statements() {
  return {std::bind_front(&Definitions::add_and_drop_column, this),
          std::bind_front(&Definitions::create_and_drop_table, this)};
}

void Definitions::add_and_drop_column(Machine& machine) {
  const bool is_replicated = one_in(2);
  const std::string table = is_replicated ? "events" : "notes";
  const std::string target = is_replicated ? on_cluster_or_not(table) : table + " ON CLUSTER main";
  const std::string column = fmt::format("c{}", client_.new_number());
  const std::string key = table + '.' + column;
  client_.attempt(machine, fmt::format("ALTER TABLE {} ADD COLUMN {} UInt8", target, column), added_[key]);
  if (added_[key].acknowledged == kNever || one_in(2)) return;
  client_.attempt(client_.any_member(), fmt::format("ALTER TABLE {} DROP COLUMN {}", target, column), dropped_[key]);
}

void Definitions::create_and_drop_table(Machine& machine) {
  const std::string table = fmt::format("table{}", client_.new_number());
  const std::string key = table + ".n";
  const std::string create =
      "CREATE TABLE " + table + " ON CLUSTER main (n UInt8) ENGINE = ReplicatedMergeTree ORDER BY n";
  client_.attempt(machine, create, added_[key]);
  if (added_[key].acknowledged == kNever) return;
  client_.send(client_.any_member(), fmt::format("INSERT INTO {} VALUES (1)", table));
  if (one_in(4)) return;
  client_.attempt(client_.any_member(), fmt::format("DROP TABLE {} ON CLUSTER main", table), dropped_[key]);
}

void Definitions::check_at_rest() {
  const std::string text = client_.read_from_members(
      "SELECT concat(table, '.', name) FROM system.columns WHERE database = 'default' ORDER BY 1");
  const std::vector<std::string_view> columns = split(text, '\n');
  for (const auto& [name, addition] : added_) {
    const Span drop = dropped_.contains(name) ? dropped_.at(name) : Span{.is_refused = true};
    if (std::ranges::count(columns, name) > 0) {
      if (addition.is_refused || drop.acknowledged != kNever) fail("{} exists, but was refused or dropped.", name);
    } else if (addition.acknowledged != kNever && drop.is_refused) {
      fail("{} was added, but does not exist.", name);
    }
  }
}

}  // namespace varve::sim
