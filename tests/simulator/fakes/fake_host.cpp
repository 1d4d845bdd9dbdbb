#include "tests/simulator/fakes/fake_host.h"

#include <deque>

namespace varve::sim {
namespace {

class FakeClock final : public Clock {
 public:
  std::chrono::system_clock::time_point now() const override { return calendar_time(); }
  std::chrono::steady_clock::time_point monotonic() const override { return std::chrono::steady_clock::now(); }
  void call_after(std::chrono::milliseconds delay, std::function<void()> action) override {
    after(delay, std::move(action));
  }
};

class Loop final : public Executor {
 public:
  explicit Loop(Process& process) {
    spawn(process, [this] {
      while (true) {
        for (; !actions_.empty(); actions_.pop_front()) actions_.front()();
        wait(this);
      }
    });
  }

  void post(std::function<void()> action) override {
    actions_.push_back(std::move(action));
    wake(this);
  }

 private:
  std::deque<std::function<void()>> actions_;
};

class Workers final : public Executor {
 public:
  explicit Workers(Process& process) : process_(process) {}

  void post(std::function<void()> action) override { spawn(process_, std::move(action)); }

 private:
  Process& process_;
};

void wait_for_disk() { sleep(one_in(200) ? random_time(10ms, 500ms) : random_time(20us, 1ms)); }

class SlowFile final : public WritableFile {
 public:
  explicit SlowFile(std::unique_ptr<WritableFile> file) : file_(std::move(file)) {}

  uint64_t size() const override { return file_->size(); }

  void write(std::string_view bytes) override {
    wait_for_disk();
    file_->write(bytes);
  }

  void sync() override {
    wait_for_disk();
    file_->sync();
  }

 private:
  const std::unique_ptr<WritableFile> file_;
};

class SlowDisk final : public FileSystem {
 public:
  explicit SlowDisk(FileSystem& disk) : disk_(disk) {}

  std::unique_ptr<ReadableFile> open(const std::string& path) override { return disk_.open(path); }
  bool exists(const std::string& path) override { return disk_.exists(path); }
  std::vector<std::string> list(const std::string& directory) override { return disk_.list(directory); }
  void create_directories(const std::string& path) override { disk_.create_directories(path); }
  void remove(const std::string& path) override { disk_.remove(path); }

  // A dead process would keep a lock of `disk_`, since it is never destroyed.
  std::unique_ptr<FileLock> try_lock(const std::string& /*path*/) override { return std::make_unique<FileLock>(); }

  std::unique_ptr<WritableFile> create(const std::string& path) override {
    wait_for_disk();
    return std::make_unique<SlowFile>(disk_.create(path));
  }

  void rename(const std::string& from, const std::string& to) override {
    wait_for_disk();
    disk_.rename(from, to);
  }

  void sync_directory(const std::string& path) override {
    wait_for_disk();
    disk_.sync_directory(path);
  }

 private:
  FileSystem& disk_;
};

}  // namespace

Runtime make_runtime(Process& process) {
  static FakeClock clock;
  return {std::make_shared<Loop>(process), std::make_shared<Workers>(process), clock, random_bits};
}

std::unique_ptr<FileSystem> make_slow_disk(FileSystem& disk) { return std::make_unique<SlowDisk>(disk); }

}  // namespace varve::sim
