// tests/simulator/cluster.h: machines that run the real server, without its ports, on the fakes.
#pragma once

#include <deque>

#include "core/error_codes.h"
#include "tests/simulator/fakes/fake_coordinator.h"
#include "tests/simulator/plan.h"
#include "tests/unit/support/memory_file_system.h"

namespace varve::sim {

struct Cluster;

struct Reply {
  std::optional<ErrorCode> error;  // ALL_CONNECTION_TRIES_FAILED if the server was down, NETWORK_ERROR if it died.
  std::string text;                // Tab-separated rows, or the error's message.
  size_t copies = 0;               // Of an INSERT's rows.
};

class Machine {
 public:
  Machine(Cluster& cluster, std::string name) : name(std::move(name)), cluster_(cluster) {}

  // Returns at once. The server is up a little later.
  void start();
  void kill();
  void cut_power();
  void stop();        // As SIGTERM does. Returns when the process has ended.
  void erase_disk();  // While it is down.

  bool is_up() const { return server_ != nullptr; }
  const std::string& data_dir() const { return data_dir_; }
  Process& process() { return processes_.back(); }

  // Waits for the reply, as a client would.
  Reply execute(const std::string& sql);

  // Calls `answer` with what the fetch port gives, unless the server dies first.
  void serve_peer(std::string request, std::function<void(Reply)> answer);

  const std::string name;
  test::MemoryFileSystem disk;
  size_t disk_faults = 0;  // That are under way.

 private:
  struct Host;
  struct Server;

  Cluster& cluster_;
  std::deque<Process> processes_;
  Server* server_ = nullptr;
  std::string data_dir_ = "/data";
};

// Never destroyed.
struct Cluster {
  explicit Cluster(const Plan& plan);

  Machine& guest() { return machines.back(); }

  const Plan plan;
  Network network;
  FakeZooKeeper zookeeper{network};
  std::deque<Machine> machines;
  std::vector<Machine*> members;  // ON CLUSTER main: all but the guest.

  // Such a server cannot put back the small parts that its crash tore, and fails their reads until it can.
  bool has_started_on_faulty_disk = false;

  bool may_show_damage() const { return plan.disaster == Disaster::damaged_part || has_started_on_faulty_disk; }
};

}  // namespace varve::sim
