// migrate/mysql/table_filter.h: chooses tables by the rules of Dumpling's --filter.
//
// A rule is database.table, and excludes if it starts with "!". Each side is a name with *, ?, [a-z] and [!a-z], a name
// in double quotes or backquotes, or a /regular expression/ that may match anywhere. The last rule that matches a table
// decides, and a table that none matches is left out. Immutable and thread-safe.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace varve::mysql {

class TableFilter {
 public:
  enum class Case { ignored, sensitive };

  // Passes over empty rules and those that start with "#". Throws BAD_ARGUMENTS, also for "@file": a caller that may
  // read files puts that file's lines in its place.
  explicit TableFilter(const std::vector<std::string>& rules, Case letter_case = Case::ignored);

  bool accepts(std::string_view database, std::string_view table) const;
  bool may_accept(std::string_view database) const;  // False only if it accepts no table of it.

 private:
  struct Rule {
    bool accepts = true;
    std::shared_ptr<const re2::RE2> database;
    std::shared_ptr<const re2::RE2> table;
  };

  std::vector<Rule> rules_;
};

}  // namespace varve::mysql
