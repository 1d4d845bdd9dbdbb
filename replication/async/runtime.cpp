#include "replication/async/runtime.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <random>

namespace varve {
namespace {

// Workers mostly wait for the disk, so there are more of them than cores.
constexpr size_t kWorkerThreads = 12;

class ThreadExecutor final : public Executor {
 public:
  explicit ThreadExecutor(size_t threads) : pool_(threads) {}

  void post(std::function<void()> action) override { boost::asio::post(pool_, std::move(action)); }

 private:
  boost::asio::thread_pool pool_;
};

}  // namespace

std::shared_ptr<Executor> make_thread_executor(size_t threads) { return std::make_shared<ThreadExecutor>(threads); }

Runtime make_system_runtime() {
  std::random_device entropy;
  std::seed_seq seed{entropy(), entropy(), entropy(), entropy()};
  return {.loop = make_thread_executor(1),
          .workers = make_thread_executor(kWorkerThreads),
          .clock = system_clock(),
          .random = std::mt19937_64(seed)};
}

}  // namespace varve
