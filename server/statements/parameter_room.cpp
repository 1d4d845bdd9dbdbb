#include "server/statements/parameter_room.h"

#include <algorithm>

#include "sql/parse/lexer.h"

namespace varve {
namespace {

constexpr size_t kCopiesPerUse = 16;  // In the tree, as a constant, and in the names of what is computed from it.
constexpr size_t kUnchargedBytes = 1 << 20;  // So that KILL QUERY works on a server whose memory is taken.

// `name` follows an opening brace. If it is itself a parameter, it may stand for any.
size_t bytes_named_by(const sql::Token& name, const QueryParameters& parameters, size_t longest) {
  if (name.text == "{") return longest;
  const auto found =
      name.kind == sql::TokenKind::quoted_name ? parameters.find(sql::unquote(name)) : parameters.find(name.text);
  return found == parameters.end() ? 0 : found->second.size();
}

}  // namespace

Reservation reserve_room_for_parameters(std::string_view sql, const QueryParameters& parameters) {
  size_t longest = 0;
  for (const auto& [name, value] : parameters) longest = std::max(longest, value.size());
  Reservation room;
  if (longest == 0 || std::ranges::count(sql, '{') * longest * kCopiesPerUse <= kUnchargedBytes) return room;

  size_t bytes = 0;
  sql::Token before;
  for (sql::Token token = sql::next_token(sql, 0, {}); token.kind != sql::TokenKind::end;
       token = sql::next_token(sql, token.text.end() - sql.begin(), before)) {
    if (before.text == "{") bytes += bytes_named_by(token, parameters, longest);
    before = token;
  }
  room.resize(bytes * kCopiesPerUse);
  return room;
}

}  // namespace varve
