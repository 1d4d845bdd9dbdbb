// client/completion.h: the words that may stand at the cursor.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace varve {
class Client;
}

namespace varve::client {

using Words = std::vector<std::string>;

struct Vocabulary {
  using Tables = std::map<std::string, Words>;  // With their columns.

  Words keywords;
  Words functions;  // And types, which can stand in the same places.
  Words settings;
  Words formats;
  Words engines;
  std::map<std::string, Tables> databases;
};

// From the system tables. What the server does not give is left out.
Vocabulary load_vocabulary(Client& server);

struct Completion {
  std::string typed;  // The end of the text before the cursor, which a choice would replace.
  Words choices;      // Sorted, and quoted as SQL needs.

  std::string common_start() const;
};

// `before` and `after` are the statement on either side of the cursor.
Completion complete(const Vocabulary& vocabulary, const std::string& database, std::string_view before,
                    std::string_view after);

}  // namespace varve::client
