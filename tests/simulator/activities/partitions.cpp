#include "tests/simulator/activities/partitions.h"

#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr std::array kTables{"here", "there"};
constexpr uint64_t kRows = 2;

}  // namespace

Partitions::Partitions(Client& client) : client_(client) {
  Machine& machine = *client.cluster.members.front();
  for (const std::string table : kTables) {
    require(machine, "CREATE TABLE " + table +
                         " ON CLUSTER main (n UInt8) ENGINE = ReplicatedMergeTree PARTITION BY n ORDER BY n");
  }
  require(machine, fmt::format("INSERT INTO here SELECT number FROM numbers({})", kRows));
  check_at_rest();
}

std::vector<Activity::Statement> Partitions::statements() {
  return std::vector<Statement>(6, std::bind_front(&Partitions::shift, this));
}

void Partitions::shift(Machine& machine) {
  const size_t from = random_below(2);
  const uint64_t partition = random_below(kRows);
  const std::array commands{fmt::format("DETACH PARTITION {}", partition),
                            fmt::format("ATTACH PARTITION {}", partition),
                            fmt::format("MOVE PARTITION {} TO TABLE {}", partition, kTables[1 - from])};
  const std::string table = on_cluster_or_not(kTables[from]);
  Span unused;
  client_.attempt(machine, fmt::format("ALTER TABLE {} {}", table, pick(commands)), unused);
}

void Partitions::finish_round() {
  for (Machine* member : client_.cluster.members) {
    for (const std::string table : kTables) require(*member, "ALTER TABLE " + table + " ATTACH PARTITION ALL");
  }
}

void Partitions::check_at_rest() {
  const std::string counts = client_.read_from_members(
      std::string("SELECT count(), uniqExact(n) FROM (SELECT n FROM here UNION ALL SELECT n FROM there)") +
      kSequential);
  if (counts != fmt::format("{0}\t{0}\n", kRows))
    fail("Of {} rows, the count and the distinct ones: {}", kRows, counts);
}

}  // namespace varve::sim
