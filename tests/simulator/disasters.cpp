#include "tests/simulator/disasters.h"

#include "core/text/strings.h"
#include "tests/simulator/trace.h"

namespace varve::sim {
namespace {

constexpr const char* kEventsPath = "/clickhouse/tables/1/default/events";
constexpr Time kLongestRestore = 5min;

void flip_a_bit(Machine& machine, const std::string& path) {
  std::string& bytes = machine.disk.bytes(path);
  const size_t offset = random_below(bytes.size());
  trace("Byte {} of {} on {} is damaged.", offset, path, machine.name);
  bytes[offset] = static_cast<char>(bytes[offset] ^ (1 << random_below(8)));
}

// Sends the command, to any of the machines, until it succeeds.
void insist(const std::vector<Machine*>& machines, const std::string& sql) {
  for (const Time deadline = now() + kLongestRestore;;) {
    sleep(random_time(0s, 2s));
    Machine& machine = *pick(machines);
    const Reply reply = machine.execute(sql);
    trace("{} answers {}: {}", machine.name, sql, reply.error ? reply.text : "done");
    if (!reply.error) return;
    if (now() > deadline) fail("{} never succeeds: {}", sql, reply.text);
  }
}

}  // namespace

void Disasters::strike(Machine& machine) {
  switch (cluster_.plan.disaster) {
    case Disaster::none: return;
    case Disaster::erased_disk: return erase_disk(machine);
    case Disaster::damaged_part: return damage_part(machine);
    case Disaster::damaged_journal_copy: return damage_journal_copy(machine);
    case Disaster::erased_replica_znodes:
      return cluster_.zookeeper.erase(fmt::format("{}/replicas/{}", kEventsPath, machine.name));
    case Disaster::erased_table_znodes: return cluster_.zookeeper.erase(kEventsPath);
    case Disaster::erased_zookeeper: return cluster_.zookeeper.lose_all_data();
    case Disaster::lost_journal: return lose_journal(machine);
  }
}

void Disasters::erase_disk(Machine& machine) {
  faults_.while_down(machine, [&] {
    machine.erase_disk();
    rows_.note_erased_disk(machine);
  });
}

// Only one that a peer has too, since the last copy is never given up unasked.
void Disasters::damage_part(Machine& machine) {
  Machine& peer = **std::ranges::find_if(cluster_.members, [&](const Machine* other) { return other != &machine; });
  const Reply shared = peer.execute("SELECT name FROM system.parts WHERE table = 'events' ORDER BY name");
  if (shared.error || shared.text.empty()) return;
  const std::vector<std::string_view> names = split(trim(shared.text), '\n');
  const Reply own =
      machine.execute(fmt::format("SELECT path FROM system.parts WHERE table = 'events' AND name = '{}'", pick(names)));
  const std::string path(trim(own.text));
  if (!own.error && !path.empty() && machine.disk.exists(path)) flip_a_bit(machine, path);
}

void Disasters::lose_journal(Machine& machine) {
  machine.stop();
  trace("The journal of {} is removed.", machine.name);
  const std::string folder = machine.data_dir() + "/journal";
  for (const std::string& name : machine.disk.list(folder)) machine.disk.remove(fmt::format("{}/{}", folder, name));
  machine.start();
  insist({&machine}, "SYSTEM RESTORE TABLES");
}

// Only of a pair: a crash may have left one copy alone.
void Disasters::damage_journal_copy(Machine& machine) {
  faults_.while_down(machine, [&] {
    const std::string folder = machine.data_dir() + "/journal/";
    std::vector<std::string> copies = machine.disk.list(machine.data_dir() + "/journal");
    std::erase(copies, "reserve");
    if (copies.size() != 2 || machine.disk.bytes(folder + copies[0]) != machine.disk.bytes(folder + copies[1])) return;
    flip_a_bit(machine, folder + pick(copies));
  });
}

void Disasters::send_commands() {
  const Disaster disaster = cluster_.plan.disaster;
  if (disaster == Disaster::erased_table_znodes) insist(cluster_.members, "SYSTEM RESTORE REPLICA events");
  if (disaster == Disaster::erased_zookeeper) insist(cluster_.members, "SYSTEM RESTORE REPLICA");
}

void Disasters::reveal_damage() {
  if (cluster_.plan.disaster != Disaster::damaged_part) return;
  for (Machine* member : cluster_.members) {
    while (!member->is_up()) sleep(100ms);
    require(*member, "CHECK TABLE events");
  }
}

}  // namespace varve::sim
