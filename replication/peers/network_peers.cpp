// The loop's requests, each made as a blocking call on a thread of its own. The answer is posted back to the loop.
#include "replication/peers/network_peers.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "core/run/execution.h"
#include "replication/async/event.h"
#include "replication/peers/peer_network.h"

namespace varve {
namespace {

// As many threads as there are jobs, so that requests to a frozen peer hold up none to a sound one.
class CallThreads {
 public:
  ~CallThreads() {
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    has_job_.notify_all();
    has_fewer_threads_.wait(lock, [this] { return threads_ == 0; });
  }

  void start(std::function<void()> job) {
    std::unique_lock lock(mutex_);
    if (idle_threads_ <= jobs_.size()) add_thread();
    jobs_.push_back(std::move(job));
    lock.unlock();
    has_job_.notify_one();
  }

 private:
  static constexpr std::chrono::seconds kIdleTime{10};

  void add_thread() {
    try {
      std::thread([this] { serve(); }).detach();
    } catch (const std::system_error& failure) {
      throw PeerFailure(fmt::format("Cannot start a thread to ask a peer: {}.", failure.what()));
    }
    ++threads_;
    ++idle_threads_;
  }

  void serve() {
    std::unique_lock lock(mutex_);
    while (has_job_.wait_for(lock, kIdleTime, [this] { return is_stopping_ || !jobs_.empty(); }) && !is_stopping_) {
      std::function<void()> job = std::move(jobs_.front());
      jobs_.pop_front();
      --idle_threads_;
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
      ++idle_threads_;
    }
    --idle_threads_;
    --threads_;
    has_fewer_threads_.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable has_job_;
  std::condition_variable has_fewer_threads_;
  std::deque<std::function<void()>> jobs_;
  size_t threads_ = 0;
  size_t idle_threads_ = 0;
  bool is_stopping_ = false;
};

class NetworkPeers final : public Peers {
 public:
  NetworkPeers(Runtime& runtime, PeerNetwork& network) : loop_(*runtime.loop), network_(network) {}
  ~NetworkPeers() override { lifetime_.cancel(); }

  Task<std::string> call(std::string address, std::string request, std::chrono::milliseconds patience) override {
    const Future<std::string> answer;
    threads_.start([this, address = std::move(address), request = std::move(request), patience, answer] {
      loop_.post(ask(address, request, patience, answer));
    });
    co_return co_await answer.get();
  }

 private:
  // Returns what the loop is to do with the outcome.
  std::function<void()> ask(const std::string& address, std::string_view request, std::chrono::milliseconds patience,
                            const Future<std::string>& answer) {
    const CallOptions options{.patience = patience, .waits_for_slow_handler = false, .execution = &lifetime_};
    std::exception_ptr failure;
    try {
      std::string bytes = network_.ask(address, kPeerEndpoint, request, options);
      return [answer, bytes = std::move(bytes)]() mutable { answer.set_value(std::move(bytes)); };
    } catch (const PeerFailure&) {
      failure = std::current_exception();
    } catch (...) {
      const Error error = current_error();
      failure = std::make_exception_ptr(PeerFailure(
          fmt::format("The peer at {} answered {}: {}", address, error_code_name(error.code()), error.what())));
    }
    return [answer, failure] { answer.set_failure(failure); };
  }

  Executor& loop_;
  PeerNetwork& network_;
  ThreadPool no_threads_{0};
  Execution lifetime_{no_threads_, 1};  // Cancelled to end the calls that are still waiting.
  CallThreads threads_;
};

}  // namespace

std::unique_ptr<Peers> make_network_peers(Runtime& runtime, PeerNetwork& network) {
  return std::make_unique<NetworkPeers>(runtime, network);
}

}  // namespace varve
