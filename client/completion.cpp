#include "client/completion.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "migrate/tool/client.h"
#include "sql/parse/lexer.h"

namespace varve::client {
namespace {

using sql::Token;
using sql::TokenKind;
using Tokens = std::vector<Token>;

std::vector<Words> rows_or_none(Client& server, std::string sql) try {
  return server.rows(std::move(sql));
} catch (const Error&) {
  return {};
}

Words words_of(Client& server, std::string sql) {
  Words words;
  for (Words& row : rows_or_none(server, std::move(sql))) words.push_back(std::move(row.front()));
  return words;
}

Tokens tokenize(std::string_view text) {
  Tokens tokens;
  for (Token token = sql::next_token(text, 0, {}); token.kind != TokenKind::end;) {
    tokens.push_back(token);
    token = sql::next_token(text, token.text.end() - text.begin(), token);
  }
  return tokens;
}

std::string name_of(const Token& token) {
  return token.kind == TokenKind::quoted_name ? sql::unquote(token) : std::string(token.text);
}

// Whether one of `words` stands `back` places from the end.
bool has_at(const Tokens& tokens, size_t back, std::initializer_list<std::string_view> words) {
  const auto matches = [&](std::string_view word) {
    return equals_ignoring_case(tokens[tokens.size() - back].text, word);
  };
  return tokens.size() >= back && std::ranges::any_of(words, matches);
}

// Collects the words that start as the typed one does, in any letter case.
class Chooser {
 public:
  Chooser(const Vocabulary& vocabulary, const std::string& database, std::string_view typed, const Tokens& statement)
      : vocabulary_(vocabulary),
        database_(database),
        is_quoted_(typed.starts_with('`')),
        start_(typed.substr(is_quoted_)) {
    for (const Token& token : statement) mentioned_.insert(name_of(token));
  }

  Words choose_after(const Tokens& lead) {
    if (has_at(lead, 1, {"."}) && lead.size() > 1) {
      offer_members(name_of(lead[lead.size() - 2]));
    } else if (has_at(lead, 1, {"USE", "DATABASE"})) {
      offer_databases();
    } else if (has_at(lead, 1, {"FORMAT"})) {
      offer(vocabulary_.formats);
    } else if (has_at(lead, 1, {"SET", "SETTINGS"})) {
      offer(vocabulary_.settings);
    } else if (has_at(lead, 1, {"ENGINE"}) || (has_at(lead, 1, {"="}) && has_at(lead, 2, {"ENGINE"}))) {
      offer(vocabulary_.engines);
    } else if (has_at(lead, 1, {"FROM", "JOIN", "INTO", "TABLE", "DESC", "DESCRIBE"})) {
      offer_databases();
      offer_tables(database_);
    }
    if (choices_.empty() && !start_.empty() && !has_at(lead, 1, {"."})) offer_anything(lead.empty());
    return {choices_.begin(), choices_.end()};
  }

 private:
  bool fits(std::string_view word) const { return equals_ignoring_case(word.substr(0, start_.size()), start_); }

  void offer(const std::string& name) {
    if (fits(name)) choices_.insert(is_quoted_ ? backquote(name) : backquote_if_needed(name));
  }

  void offer(const Words& names) {
    for (const std::string& name : names) offer(name);
  }

  void offer_databases() {
    for (const auto& [name, tables] : vocabulary_.databases) offer(name);
  }

  void offer_tables(const std::string& database) {
    if (!vocabulary_.databases.contains(database)) return;
    for (const auto& [name, columns] : vocabulary_.databases.at(database)) offer(name);
  }

  // Returns whether there is such a table among the databases that the statement can mean.
  bool offer_columns(const std::set<std::string>& table_names) {
    bool has_table = false;
    for (const auto& [database, tables] : vocabulary_.databases) {
      if (database != database_ && !mentioned_.contains(database)) continue;
      for (const auto& [name, columns] : tables) {
        if (!table_names.contains(name)) continue;
        has_table = true;
        offer(columns);
      }
    }
    return has_table;
  }

  // An owner that is neither a database nor a table is taken for the alias of one.
  void offer_members(const std::string& owner) {
    offer_tables(owner);
    if (!offer_columns({owner}) && !vocabulary_.databases.contains(owner)) offer_columns(mentioned_);
  }

  void offer_anything(bool is_first_word) {
    const bool is_lower = start_ == to_lower(start_);
    for (const std::string& keyword : vocabulary_.keywords) {
      if (!is_quoted_ && fits(keyword)) choices_.insert(is_lower ? to_lower(keyword) : keyword);
    }
    if (is_first_word) return;
    // Someone who writes in capitals means a keyword, if there is one.
    if (!choices_.empty() && start_ == to_upper(start_)) return;
    for (const std::string& function : vocabulary_.functions) {
      if (!is_quoted_ && fits(function)) choices_.insert(function);
    }
    offer_databases();
    offer_tables(database_);
    if (offer_columns(mentioned_) || !vocabulary_.databases.contains(database_)) return;
    for (const auto& [name, columns] : vocabulary_.databases.at(database_)) offer(columns);  // FROM is yet to come.
  }

  const Vocabulary& vocabulary_;
  const std::string& database_;
  const bool is_quoted_;
  const std::string start_;
  std::set<std::string> mentioned_;
  std::set<std::string> choices_;
};

}  // namespace

Vocabulary load_vocabulary(Client& server) {
  Vocabulary vocabulary{
      .keywords = words_of(server, "SELECT keyword FROM system.keywords"),
      .functions =
          words_of(server, "SELECT name FROM system.functions UNION ALL SELECT name FROM system.data_type_families"),
      .settings = words_of(server, "SELECT name FROM system.settings"),
      .formats = words_of(server, "SELECT name FROM system.formats"),
      .engines = words_of(server, "SELECT name FROM system.table_engines")};
  for (const std::string& name : words_of(server, "SELECT name FROM system.databases")) vocabulary.databases[name];
  for (const Words& row : rows_or_none(server, "SELECT database, table, name FROM system.columns")) {
    if (row.size() == 3) vocabulary.databases[row[0]][row[1]].push_back(row[2]);
  }
  return vocabulary;
}

std::string Completion::common_start() const {
  if (choices.empty()) return "";
  const std::string& first = choices.front();
  size_t size = std::ranges::mismatch(first, choices.back()).in1 - first.begin();
  while (size > 0 && size < first.size() && is_continuation_byte(first[size])) --size;
  return first.substr(0, size);
}

Completion complete(const Vocabulary& vocabulary, const std::string& database, std::string_view before,
                    std::string_view after) {
  Tokens lead = tokenize(before);
  Completion completion;
  if (!lead.empty() && lead.back().text.end() == before.end() && lead.back().kind != TokenKind::symbol) {
    const Token last = lead.back();
    const bool is_open_name = last.kind == TokenKind::unclosed && last.text.starts_with('`');
    if (last.kind != TokenKind::word && !is_open_name) return {};
    completion.typed = last.text;
    lead.pop_back();
  }
  Tokens statement = tokenize(after);
  statement.insert(statement.end(), lead.begin(), lead.end());
  completion.choices = Chooser(vocabulary, database, completion.typed, statement).choose_after(lead);
  // Another letter case is only a second choice.
  const auto differs = [&](const std::string& choice) { return !choice.starts_with(completion.typed); };
  if (!std::ranges::all_of(completion.choices, differs)) std::erase_if(completion.choices, differs);
  return completion;
}

}  // namespace varve::client
