// migrate/mysql/charset.h: text in one of MySQL's character sets, as UTF-8. Not thread-safe.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace varve::mysql {

class Charset {
 public:
  struct Known;

  // By MySQL's name. Empty, "binary" and the UTF-8 sets change nothing. Throws NOT_IMPLEMENTED if iconv lacks it.
  explicit Charset(std::string_view name);

  static bool is_known(std::string_view name);

  // What has no character in Unicode becomes "?", as in MySQL. The result lasts until the next call.
  std::string_view to_utf8(std::string_view text) { return converter_ ? convert(text) : text; }

 private:
  std::string_view convert(std::string_view text);

  const Known* known_ = nullptr;
  std::shared_ptr<void> converter_;
  std::string buffer_;
};

}  // namespace varve::mysql
