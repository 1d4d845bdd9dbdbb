#include "client/shell.h"

#include <algorithm>

#include "client/history_file.h"
#include "client/line_editor.h"
#include "client/standard_streams.h"
#include "core/text/display_width.h"
#include "core/text/printable.h"
#include "core/text/strings.h"
#include "migrate/tool/stop.h"
#include "sql/parse/lexer.h"

namespace varve::client {
namespace {

constexpr std::string_view kExitWords[] = {"exit", "quit", "logout", "q", "\\q", ":q"};
constexpr std::string_view kHelpWords[] = {"help", "?", "\\?", "\\h"};
constexpr std::string_view kReadingVerbs[] = {"select", "show", "describe", "desc", "explain", "exists", "check"};

constexpr std::string_view kHelp = R"(End a statement with ; or, to see a line for each value, with \G.

  Tab          Completes a keyword, function, database, table or column.
  Up, Ctrl-R   Recall and search earlier statements.
  Ctrl-C       Cancels the statement, or drops what is typed.
  Ctrl-D       Leaves, as exit does.
)";

bool is_among(std::string_view line, std::span<const std::string_view> words) {
  line = trim(line);
  if (line.ends_with(';')) line.remove_suffix(1);
  return std::ranges::count(words, to_lower(trim(line))) > 0;
}

bool only_reads(const Statement& statement) {
  return is_among(sql::next_token(statement.text, 0, {}).text, kReadingVerbs);
}

class Shell {
 public:
  Shell(ServerSession& session, const RunOptions& options, const std::string& history_path)
      : session_(session),
        options_(options),
        history_(history_path),
        editor_([this](std::string_view before, std::string_view after) { return complete_at(before, after); },
                kHistoryEntries) {
    for (const std::string& entry : history_.load()) editor_.remember(entry);
  }

  void run() {
    while (!is_stop_requested()) {
      const auto [text, ending] = editor_.read(prompt());
      if (ending == LineEditor::Ending::end_of_input) return tell("");
      if (ending == LineEditor::Ending::interrupt) {
        start_afresh();
      } else if (entry_.empty() && is_among(text, kExitWords)) {
        return;
      } else if (entry_.empty() && is_among(text, kHelpWords)) {
        tell(kHelp);
      } else {
        take_line(text);
      }
    }
  }

 private:
  std::string prompt() const {
    const std::string database = printable(session_.database());
    return entry_.empty() ? database + " :) " : std::string(display_width(database), ' ') + ":-] ";
  }

  void start_afresh() {
    entry_.clear();
    splitter_ = {};
  }

  void take_line(const std::string& line) {
    entry_ += line;
    splitter_.add(line);
    std::vector<Statement> statements;
    while (std::optional<Statement> statement = splitter_.next()) statements.push_back(*std::move(statement));
    if (!splitter_.is_inside_statement()) {
      remember(std::string(trim(entry_)));
      start_afresh();
    }
    for (const Statement& statement : statements) {
      const bool has_succeeded = try_statement(statement);
      forget_interrupt();  // Even one that came too late to cancel anything.
      if (!has_succeeded) return start_afresh();
    }
  }

  void remember(const std::string& entry) {
    if (entry.empty()) return;
    editor_.remember(entry);
    history_.append(entry);
  }

  bool try_statement(const Statement& statement) try {
    if (!only_reads(statement)) vocabulary_.reset();
    const Outcome outcome = run_statement(session_, statement, options_, nullptr);
    tell(fmt::format("{}{}\n", outcome.reply.has_result ? "\n" : "", describe(outcome)));
    return true;
  } catch (const Error& error) {
    if (!is_stop_requested()) {
      tell(describe(error) + '\n');
    } else if (only_reads(statement)) {
      tell("\nCancelled.\n");
    } else {
      tell("\nCancelled. A write that had reached its commit, or the cluster's queue, still takes effect.\n");
    }
    return false;
  }

  // The names are fetched when they are first wanted, so the prompt appears at once.
  Completion complete_at(std::string_view before, std::string_view after) {
    if (!vocabulary_ || vocabulary_->databases.empty()) vocabulary_ = load_vocabulary(session_.aside());
    return complete(*vocabulary_, std::string(session_.database()), entry_ + std::string(before), after);
  }

  ServerSession& session_;
  const RunOptions& options_;
  HistoryFile history_;
  LineEditor editor_;
  StatementSplitter splitter_;
  std::string entry_;  // The lines of a statement that has not ended yet.
  std::optional<Vocabulary> vocabulary_;
};

}  // namespace

void run_shell(ServerSession& session, const RunOptions& options, const std::string& history_path) {
  session.open();
  Shell(session, options, history_path).run();
}

}  // namespace varve::client
