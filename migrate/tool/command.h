// migrate/tool/command.h: a command of the varve program: its options, its help, and the arguments that it was given.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace varve {

// A mistake in the command line. The program shows it with the command's usage, and exits with status 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  std::string name;  // Without dashes.
  char letter = '\0';
  std::string value;  // What the help calls it, such as "FILE". Empty for a switch.
  std::string help;
  bool repeats = false;
};

// Options go by their long names.
struct Arguments {
  bool has(const std::string& name) const { return options.contains(name); }
  std::optional<std::string> text(const std::string& name) const;
  std::vector<std::string> all(const std::string& name) const;

  // Also reads 64MiB or 10k. Throws UsageError.
  std::optional<uint64_t> number(const std::string& name, uint64_t least = 0, uint64_t most = UINT64_MAX) const;

  std::map<std::string, std::vector<std::string>> options;
  std::vector<std::string> operands;
};

struct Command {
  std::string name;
  std::string synopsis;  // What follows the name in the usage line.
  std::string summary;   // One line.
  std::string details;   // Follows the options in the help.
  std::vector<Option> options;
  bool takes_operands = false;
  bool survives_hangup = false;  // It waits for SIGHUP, which ends any other command.
  // Rewrites the words of the command line before they are read, if it is set.
  std::function<std::vector<std::string>(const std::vector<std::string>&)> spell_out;
  std::function<int(const Arguments&)> run;  // Returns the exit status. An exception makes it 1.
};

// Every command also has --help, and -h unless it uses that letter itself. Throws UsageError.
Arguments parse_arguments(const Command& command, const std::vector<std::string>& words);

std::string usage_line(const Command& command);  // "varve server [--config FILE]".
std::string help_text(const Command& command);

}  // namespace varve
