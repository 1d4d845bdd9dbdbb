// query/files/secrets.h: the passwords in SQL, which nothing may show or keep: those of s3() and MaterializedMySQL().
//
// They are found among the tokens, so the text need not parse.
#pragma once

#include <string>
#include <string_view>

#include "core/error.h"
#include "sql/ast/fwd.h"

namespace varve {

// With '[HIDDEN]' for each, and for the strings of ClickHouse's other statements that take a password.
std::string hide_secrets(std::string_view sql);

// `error` without those of `sql`.
Error hide_secrets(const Error& error, std::string_view sql);

// Throws if `statement`, which `sql` spells, has one and would be stored or sent to other nodes.
void require_no_kept_secrets(const ast::Statement& statement, std::string_view sql);

// Whether the argument of s3() after the address is the id of a key.
bool starts_keys(std::string_view argument);

}  // namespace varve
