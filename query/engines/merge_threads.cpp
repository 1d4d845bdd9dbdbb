#include "query/engines/merge_threads.h"

#include <sys/resource.h>
#include <unistd.h>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace varve {

struct MergeThreads::Pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

MergeThreads::MergeThreads(size_t threads) : pool_(std::make_unique<Pool>(threads)) {}

MergeThreads::~MergeThreads() = default;

void MergeThreads::post(std::function<void()> job) {
  boost::asio::post(pool_->get_executor(), [job = std::move(job)] {
    constexpr int kNiceness = 5;  // A third of a statement's share of a busy core, so that merges still keep up.
    ::setpriority(PRIO_PROCESS, ::gettid(), kNiceness);
    job();
  });
}

}  // namespace varve
