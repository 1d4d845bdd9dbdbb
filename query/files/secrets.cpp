#include "query/files/secrets.h"

#include <algorithm>
#include <iterator>

#include "core/text/strings.h"
#include "formats/format.h"
#include "sql/ast/statement.h"
#include "sql/parse/lexer.h"

namespace varve {
namespace {

using sql::Token;
using sql::TokenKind;

constexpr std::string_view kHidden = "'[HIDDEN]'";

// ClickHouse's functions and engines that take a password or a key. Varve refuses them, but logs the attempt.
constexpr std::string_view kForeignCalls[] = {"aes_decrypt_mysql",
                                              "aes_encrypt_mysql",
                                              "azureblobstorage",
                                              "decrypt",
                                              "deltalake",
                                              "encrypt",
                                              "gcs",
                                              "hudi",
                                              "iceberg",
                                              "jdbc",
                                              "materializedpostgresql",
                                              "mongodb",
                                              "mysql",
                                              "odbc",
                                              "postgresql",
                                              "redis",
                                              "remote",
                                              "remotesecure",
                                              "s3cluster",
                                              "s3queue",
                                              "url"};

// The ends of the names under which ClickHouse takes one as `name = 'value'`, in a call or among settings.
constexpr std::string_view kSecretNames[] = {"password", "secret_access_key", "session_token"};

struct Argument {
  std::string_view text;
  std::string word;                      // What it stands for, if it is one string or name.
  std::vector<std::string_view> quoted;  // Its tokens that are in quotes.
};

bool is_quoted(const Token& token) { return token.kind == TokenKind::string || token.kind == TokenKind::quoted_name; }

class Tokens {
 public:
  explicit Tokens(std::string_view sql) : sql_(sql) { advance(); }

  const Token& current() const { return current_; }
  bool at_end() const { return current_.kind == TokenKind::end; }
  bool at_symbol(std::string_view any_of) const {
    return current_.kind == TokenKind::symbol && any_of.find(current_.text) != std::string_view::npos;
  }

  void advance() {
    current_ = sql::next_token(sql_, offset_, current_);
    if (!at_end()) offset_ = current_.text.end() - sql_.begin();
  }

  // From the opening bracket of a call, up to its closing one or the end.
  std::vector<Argument> take_arguments() {
    std::vector<Argument> arguments;
    do {
      advance();
      arguments.push_back(take_argument());
    } while (at_symbol(","));
    return arguments;
  }

 private:
  Argument take_argument() {
    const Token first = current_;
    Argument argument;
    for (size_t depth = 0; !at_end() && (depth > 0 || !at_symbol(",)")); advance()) {
      depth += at_symbol("(");
      depth -= at_symbol(")");
      argument.text = {first.text.begin(), current_.text.end()};
      if (is_quoted(current_) || current_.kind == TokenKind::unclosed) argument.quoted.push_back(current_.text);
    }
    if (argument.text == first.text) argument.word = is_quoted(first) ? sql::unquote(first) : std::string(first.text);
    return argument;
  }

  const std::string_view sql_;
  size_t offset_ = 0;
  Token current_;
};

// Where an argument or a comma is missing, or the address is a URL with a login, the password may be anywhere.
void add_mysql_secrets(const std::vector<Argument>& arguments, std::vector<std::string_view>& secrets) {
  constexpr size_t kPassword = 3;
  const auto is_one_string = [](const Argument& one) { return one.quoted == std::vector{one.text}; };
  const bool is_usual = arguments.size() > kPassword && arguments[0].text.find('@') == std::string_view::npos &&
                        std::all_of(arguments.begin(), arguments.begin() + kPassword, is_one_string);
  for (size_t i = is_usual ? kPassword : 0; i < arguments.size(); ++i) {
    if (i < kPassword) {
      secrets.insert(secrets.end(), arguments[i].quoted.begin(), arguments[i].quoted.end());
    } else {
      secrets.push_back(arguments[i].text);
    }
  }
}

// In their order in `sql`.
std::vector<std::string_view> find_secrets(std::string_view sql) {
  std::vector<std::string_view> secrets;
  for (Tokens tokens(sql); !tokens.at_end();) {
    const Token name = tokens.current();
    tokens.advance();
    if (!tokens.at_symbol("(")) continue;
    const std::string called =
        to_lower(name.kind == TokenKind::quoted_name ? sql::unquote(name) : std::string(name.text));
    if (called != "s3" && called != "materializedmysql" && called != "materializemysql") continue;
    const std::vector<Argument> arguments = tokens.take_arguments();
    if (called != "s3") {
      add_mysql_secrets(arguments, secrets);
    } else if (arguments.size() > 2 && starts_keys(arguments[1].word)) {
      secrets.push_back(arguments[2].text);
      if (arguments.size() > 3 && starts_keys(arguments[3].word)) secrets.push_back(arguments[3].text);
    }
  }
  std::erase(secrets, std::string_view());
  return secrets;
}

bool names_secret(std::string_view word) {
  const std::string name = to_lower(word);
  return std::ranges::any_of(kSecretNames, [&](std::string_view end) { return name.ends_with(end); });
}

// Every string in one of kForeignCalls, after IDENTIFIED or NAMED COLLECTION, or given to one of kSecretNames.
std::vector<std::string_view> find_foreign_secrets(std::string_view sql) {
  std::vector<std::string_view> secrets;
  size_t depth = 0;
  bool hides_rest = false;
  bool hides_next = false;
  std::string_view previous;
  const auto is_called = [&](std::string_view name) { return equals_ignoring_case(previous, name); };
  for (Tokens tokens(sql); !tokens.at_end(); tokens.advance()) {
    const Token& token = tokens.current();
    if (tokens.at_symbol("(") && (depth > 0 || std::ranges::any_of(kForeignCalls, is_called))) ++depth;
    if (tokens.at_symbol(")") && depth > 0) --depth;
    const auto is_at = [&](std::string_view word) { return equals_ignoring_case(token.text, word); };
    hides_rest |= is_called("IDENTIFIED") && (is_at("BY") || is_at("WITH"));
    hides_rest |= is_called("NAMED") && is_at("COLLECTION");
    const bool is_string = token.kind == TokenKind::string || token.kind == TokenKind::unclosed;
    if (is_string && (depth > 0 || hides_rest || hides_next)) secrets.push_back(token.text);
    hides_next = is_at("=") && names_secret(previous);
    previous = token.text;
  }
  return secrets;
}

std::string hide(std::string_view sql, const std::vector<std::string_view>& secrets) {
  std::string hidden;
  const char* passed = sql.begin();
  for (const std::string_view secret : secrets) {
    hidden.append(passed, secret.begin()).append(kHidden);
    passed = secret.end();
  }
  return hidden.append(passed, sql.end());
}

bool only_runs_here(const ast::Statement& statement) {
  // A database engine takes the password out of the definition.
  if (statement.as<ast::CreateDatabase>() || statement.as<ast::AlterDatabase>()) return true;
  if (statement.as<ast::Backup>()) return true;  // Even ON CLUSTER, which does not use the queue.
  if (!statement.cluster.empty()) return false;
  if (const auto* create = statement.as<ast::CreateTable>()) {
    return create->kind == ast::CreateTable::Kind::table && !create->as_function;  // The latter makes a view.
  }
  return statement.as<ast::Query>() || statement.as<ast::Insert>() || statement.as<ast::Explain>() ||
         statement.as<ast::Describe>();
}

}  // namespace

bool starts_keys(std::string_view argument) {
  return !is_format(argument) && argument != "auto" && !equals_ignoring_case(argument, "NOSIGN");
}

std::string hide_secrets(std::string_view sql) {
  const std::string hidden = hide(sql, find_secrets(sql));
  const bool has_strings = hidden.find_first_of("'$") != std::string::npos;
  return has_strings ? hide(hidden, find_foreign_secrets(hidden)) : hidden;
}

Error hide_secrets(const Error& error, std::string_view sql) {
  std::string message = error.message();
  std::vector<std::string_view> secrets = find_secrets(sql);
  std::ranges::copy(find_foreign_secrets(sql), std::back_inserter(secrets));
  for (const std::string_view secret : secrets) {
    for (size_t at = 0; (at = message.find(secret, at)) != std::string::npos; at += kHidden.size()) {
      message.replace(at, secret.size(), kHidden);
    }
  }
  return {error.code(), "{}", message};
}

void require_no_kept_secrets(const ast::Statement& statement, std::string_view sql) {
  if (only_runs_here(statement) || find_secrets(sql).empty()) return;
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "This statement would be stored, and the keys of s3() with it. Give them to the endpoint in the "
              "configuration, and leave them out here");
}

}  // namespace varve
