#include "server/hash_password_command.h"

#include <bsd/readpassphrase.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "config/password_hash.h"

namespace varve {
namespace {

std::string ask(const char* prompt) {
  std::array<char, 1024> typed{};
  return readpassphrase(prompt, typed.data(), typed.size(), RPP_REQUIRE_TTY) != nullptr ? typed.data() : "";
}

std::string read_password() {
  std::string password;
  if (isatty(STDIN_FILENO) == 0) {
    std::getline(std::cin, password);
    if (password.ends_with('\r')) password.pop_back();
    return password;
  }
  password = ask("Password: ");
  if (ask("Again: ") != password) throw UsageError("the two passwords differ");
  return password;
}

int print_hash(const Arguments& /*arguments*/) {
  const std::string password = read_password();
  if (password.empty()) throw UsageError("the password is empty");
  fmt::print("{}\n", PasswordHash::of(password).text());
  return EXIT_SUCCESS;
}

}  // namespace

Command hash_password_command() {
  return {.name = "hash-password",
          .synopsis = "[< FILE]",
          .summary = "Prints a salted hash for a user's password_hash.",
          .details = "It asks for the password, or reads it from the first line of standard input.\n",
          .run = print_hash};
}

}  // namespace varve
