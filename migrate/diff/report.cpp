#include "migrate/diff/report.h"

#include "core/text/escape.h"
#include "core/text/strings.h"
#include "core/text/write.h"
#include "migrate/diff/literals.h"

namespace varve::diff {
namespace {

constexpr size_t kShownKeys = 20;
constexpr size_t kWrittenAtOnce = 1 << 20;

std::string key_text(const Columns& columns, const Chunk& keys, size_t row) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < columns.size(); ++i) {
    const Vector& values = keys.columns[i];
    const std::string text =  // Bytes that cannot be printed come in hexadecimal.
        values.type().is_string() ? varve_literal(values, row) : to_sql_literal(values.type(), values.value(row));
    parts.push_back(backquote_if_needed(columns[i].name) + " = " + text);
  }
  return join(parts, ", ");
}

std::string verdict_of(const Comparison& comparison) {
  if (!comparison.structure.empty()) return fmt::format("DIFFERENT: {}.", join(comparison.structure, "; "));
  if (comparison.shape.columns.empty()) return "equal in structure.";
  if (comparison.is_equal()) return fmt::format("equal, {}.", counted(comparison.source_rows, "row"));
  std::map<std::string_view, uint64_t> rows;
  for (const KeyDifference& difference : comparison.differences) rows[difference.kind()] += difference.rows();
  return fmt::format("DIFFERENT: {}{} missing, {} extra and {} changed. The source has {}, and the target {}.",
                     comparison.is_cut_short ? "at least " : "", readable_count(rows["missing"]),
                     readable_count(rows["extra"]), readable_count(rows["changed"]),
                     counted(comparison.source_rows, "row"), readable_count(comparison.target_rows));
}

}  // namespace

Report::Report(const std::string& folder)
    : folder_(open_location(folder)),
      summary_(folder_.store->create(folder_.path + "/summary.txt")),
      keys_(folder_.store->create(folder_.path + "/differences.tsv")),
      repair_(folder_.store->create(folder_.path + "/repair.sql")) {}

void Report::say(const std::string& line) {
  fmt::print("{}\n", line);
  std::fflush(stdout);
  summary_->write(line + '\n');
}

void Report::add(const SourceTable& table, const Comparison& comparison) {
  ++(comparison.is_equal() ? equal_ : different_);
  say(fmt::format("{}: {}", table.text(), verdict_of(comparison)));
  list_keys(table, comparison);
  if (comparison.is_cut_short)
    say("  It stopped at --max-differences. Repair these and run it again, or load the table anew.");
  if (comparison.busy_keys > 0) {
    say(fmt::format("  {} changed too often to be compared, and came anew from the binlog meanwhile.",
                    counted(comparison.busy_keys, "row")));
  }
}

void Report::list_keys(const SourceTable& table, const Comparison& comparison) {
  const Columns columns = comparison.shape.key_columns();
  const size_t count = comparison.differences.size();
  std::string lines;
  for (size_t row = 0; row < count; ++row) {
    const std::string key = key_text(columns, comparison.keys, row);
    if (row < kShownKeys) say(fmt::format("  {}: {}", comparison.differences[row].kind(), key));
    append_escaped(table.text(), lines);
    lines += fmt::format("\t{}\t{}\n", comparison.differences[row].kind(), key);
    if (lines.size() >= kWrittenAtOnce || row + 1 == count) keys_->write(std::exchange(lines, {}));
  }
  if (count > kShownKeys) say(fmt::format("  and {} more in differences.tsv", readable_count(count - kShownKeys)));
}

void Report::add_failure(const SourceTable& table, std::string_view message) {
  ++failed_;
  say(fmt::format("{}: FAILED. {}", table.text(), message));
}

void Report::add_repair(const std::string& sql) { repair_->write(sql + '\n'); }

bool Report::finish(double seconds) {
  say(fmt::format("{} equal, {} different{}, in {}.", counted(equal_, "table"), readable_count(different_),
                  failed_ > 0 ? ", " + readable_count(failed_) + " failed" : "", readable_duration(seconds)));
  if (different_ > 0) say(fmt::format("The keys and repair.sql are in {}.", folder_.store->address(folder_.path)));
  for (NewFile* file : {keys_.get(), repair_.get(), summary_.get()}) file->commit();
  return different_ + failed_ == 0;
}

}  // namespace varve::diff
