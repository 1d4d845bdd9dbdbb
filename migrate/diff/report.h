// migrate/diff/report.h: what a diff tells: on standard output, and in three files that appear when it has ended.
#pragma once

#include "formats/files/file_store.h"
#include "migrate/diff/compare.h"

namespace varve::diff {

class Report {
 public:
  explicit Report(const std::string& folder);

  void add(const SourceTable& table, const Comparison& comparison);
  void add_failure(const SourceTable& table, std::string_view message);
  void add_repair(const std::string& sql);

  // Returns whether every table is equal.
  bool finish(double seconds);

 private:
  void say(const std::string& line);
  void list_keys(const SourceTable& table, const Comparison& comparison);

  const Location folder_;
  const std::unique_ptr<NewFile> summary_;
  const std::unique_ptr<NewFile> keys_;
  const std::unique_ptr<NewFile> repair_;
  size_t equal_ = 0;
  size_t different_ = 0;
  size_t failed_ = 0;
};

}  // namespace varve::diff
