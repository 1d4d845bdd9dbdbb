#include "client/script.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "client/standard_streams.h"
#include "migrate/tool/stop.h"

namespace varve::client {
namespace {

constexpr size_t kReadBytes = 256 << 10;

class ScriptRun {
 public:
  ScriptRun(ServerSession& session, const RunOptions& run_options, const ScriptOptions& options)
      : session_(session), run_options_(run_options), options_(options) {}

  // Returns whether all went well. A failure that ends the run is thrown.
  bool run_all() {
    if (options_.queries.empty() && options_.files.empty()) {
      run_script(standard_input_, "standard input");
    } else if (!is_terminal(STDIN_FILENO)) {
      rows_ = &standard_input_;
    }
    for (const std::string& query : options_.queries) {
      MemoryInput text(query);
      run_script(text, "");
    }
    for (const std::string& path : options_.files) {
      FileInput file(path);
      run_script(file, path);
    }
    return !has_failed_;
  }

 private:
  void run_script(InputStream& script, const std::string& name) {
    StatementSplitter splitter;
    std::string buffer(kReadBytes, '\0');
    std::string open_line;
    while (const size_t size = script.read(buffer.data(), buffer.size())) {
      const std::string_view bytes(buffer.data(), size);
      const size_t whole_lines = bytes.rfind('\n') + 1;
      if (whole_lines > 0) splitter.add(std::exchange(open_line, {}).append(bytes.substr(0, whole_lines)));
      open_line += bytes.substr(whole_lines);
      run_complete_statements(splitter, name);
    }
    splitter.add(open_line);
    splitter.finish();
    run_complete_statements(splitter, name);
  }

  void run_complete_statements(StatementSplitter& splitter, const std::string& name) {
    while (const std::optional<Statement> statement = splitter.next()) {
      try {
        InputStream* data = statement->lacks_data ? std::exchange(rows_, nullptr) : nullptr;
        const Outcome outcome = run_statement(session_, *statement, run_options_, data);
        if (options_.shows_time) tell(fmt::format("{:.3f}", outcome.seconds));
      } catch (Error& error) {
        if (!name.empty()) error.add_place(fmt::format("Line {} of {}", statement->line, name));
        if (!options_.ignores_errors || is_stop_requested()) throw;
        tell(describe(error));
        has_failed_ = true;
      }
    }
  }

  ServerSession& session_;
  const RunOptions& run_options_;
  const ScriptOptions& options_;
  FileInput standard_input_;
  InputStream* rows_ = nullptr;  // For the first INSERT that has none.
  bool has_failed_ = false;
};

}  // namespace

int run_scripts(ServerSession& session, const RunOptions& run_options, const ScriptOptions& options) {
  session.open();  // No statement may run in the wrong database, even if errors are ignored.
  return ScriptRun(session, run_options, options).run_all() ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace varve::client
