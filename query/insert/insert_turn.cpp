#include "query/insert/insert_turn.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "core/memory/budget.h"
#include "core/run/execution.h"
#include "query/rewrite/insert_gate.h"

namespace varve {
namespace {

using namespace std::chrono_literals;

// To parse, sort and write the smallest batch.
constexpr size_t kLeastRoom = 32 << 20;

constexpr auto kPause = 5ms;

// Those that run may be waiting for slow clients. By this time they have taken the memory that they are going to use.
constexpr auto kSettlingTime = 1s;

std::atomic<size_t> running_inserts = 0;
std::timed_mutex entrance;

bool has_room(const MemoryBudget& server, std::chrono::milliseconds waited) {
  const size_t others = running_inserts;
  const size_t available = server.available();
  if (others == 0 || available / (others + 1) >= kLeastRoom) return true;
  return waited >= kSettlingTime && available >= 2 * server.used();
}

}  // namespace

InsertTurn::InsertTurn(const MemoryBudget& server, const Execution& execution) {
  const auto first_in_line = wait_for_turn(entrance, execution);
  for (auto waited = 0ms; !has_room(server, waited); waited += kPause) {
    execution.check();
    std::this_thread::sleep_for(kPause);
  }
  ++running_inserts;
}

InsertTurn::~InsertTurn() { --running_inserts; }

size_t InsertTurn::running() { return running_inserts; }

}  // namespace varve
