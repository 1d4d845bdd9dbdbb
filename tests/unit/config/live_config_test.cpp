#include "config/live_config.h"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "config/config_file.h"
#include "core/error.h"

namespace varve {
namespace {

using Catch::Contains;

class Reloading {
 public:
  Reloading() { close(mkstemp(path_.data())); }
  ~Reloading() { unlink(path_.c_str()); }

  ConfigFile write(const std::string& yaml) const {
    std::ofstream(path_) << yaml;
    return ConfigFile(path_);
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "varve-config-XXXXXX";
};

TEST_CASE_METHOD(Reloading, "one part's refusal keeps every part from adopting a reload") {
  LiveConfig config(write("log_level: info"));
  const std::shared_ptr<const Config> first = config.current();
  int adoptions = 0;
  bool refuses = true;
  config.on_reload([&](const Config&) { return [&] { ++adoptions; }; });
  config.on_reload([&](const Config&) {
    if (refuses) throw Error(ErrorCode::CANNOT_OPEN_FILE, "No certificate.");
    return [&] { ++adoptions; };
  });

  write("log_level: error");
  CHECK_THROWS_WITH(config.reload(), Contains("No certificate."));
  CHECK(adoptions == 0);
  CHECK(config.current() == first);

  refuses = false;
  config.reload();
  CHECK(adoptions == 2);
  CHECK(config.current()->log_level == log::Level::error);
  CHECK(first->log_level == log::Level::info);

  config.stop_reloading();
  CHECK_THROWS_WITH(config.reload(), Contains("stopping"));
}

TEST_CASE_METHOD(Reloading, "a reload cannot take the passwords from a server that still listens to the network") {
  LiveConfig config(write("listen: 0.0.0.0\ncluster_secret: s\nusers: {default: {password: p}}"));
  write("listen: 127.0.0.1");
  CHECK_THROWS_WITH(config.reload(), Contains("needs a password"));
}

}  // namespace
}  // namespace varve
