// replication/log/line_reader.h: reads the `name: value` lines that znodes hold. Anything else is CORRUPTED_DATA.
#pragma once

#include <cstdint>
#include <string_view>

namespace varve {

class LineReader {
 public:
  // `what` names the text in errors. Both outlive the reader.
  LineReader(std::string_view text, std::string_view what) : rest_(text), what_(what) {}

  // Reads the line `name: version`, and refuses another version.
  void require_version(std::string_view name, int version);  // Or an older one.

  bool next_starts_with(std::string_view prefix) const { return rest_.starts_with(prefix); }
  std::string_view line();
  std::string_view field(std::string_view name);
  uint64_t number(std::string_view digits, int base = 10) const;
  std::string_view rest() const { return rest_; }

  [[noreturn]] void fail(std::string_view expected, std::string_view found) const;

 private:
  std::string_view rest_;
  std::string_view what_;
};

}  // namespace varve
