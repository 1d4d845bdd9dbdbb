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
using std::chrono::steady_clock;

// To parse, sort and write the smallest batch.
constexpr size_t kLeastRoom = 32 << 20;

constexpr auto kPause = 5ms;

// Those that run may be waiting for slow clients. By this time they have taken the memory that they are going to use.
constexpr auto kSettlingTime = 1s;

std::atomic<size_t> running_inserts = 0;
std::atomic<steady_clock::time_point> last_found_full{steady_clock::time_point::min()};

std::timed_mutex entrance;  // Guards the next two.
steady_clock::time_point last_entry = steady_clock::time_point::min();
size_t unsettled_inserts = 0;

bool has_room(const MemoryBudget& server) {
  const size_t others = running_inserts;
  const size_t available = server.available();
  if (others == 0 || available / (others + 1) >= kLeastRoom) return true;
  const bool has_much_free = available >= 2 * server.used();
  return has_much_free && (unsettled_inserts == 0 || available / (unsettled_inserts + 1) >= 2 * kLeastRoom);
}

}  // namespace

InsertTurn::InsertTurn(const MemoryBudget& server, const Execution& execution) {
  const auto first_in_line = wait_for_turn(entrance, execution);
  while (true) {
    const bool are_settled = steady_clock::now() >= last_entry + kSettlingTime;
    if (are_settled) unsettled_inserts = 0;
    if (has_room(server)) break;
    if (are_settled) last_found_full = steady_clock::now();
    execution.check();
    std::this_thread::sleep_for(kPause);
  }
  last_entry = steady_clock::now();
  ++unsettled_inserts;
  ++running_inserts;
}

InsertTurn::InsertTurn() { ++running_inserts; }

InsertTurn::~InsertTurn() { --running_inserts; }

size_t InsertTurn::running() { return running_inserts; }

bool InsertTurn::is_awaited() { return steady_clock::now() < last_found_full.load() + 20 * kPause; }

}  // namespace varve
