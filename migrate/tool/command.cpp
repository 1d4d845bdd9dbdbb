#include "migrate/tool/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "config/quantity.h"
#include "core/error.h"
#include "core/text/strings.h"

namespace varve {
namespace {

namespace program_options = boost::program_options;

constexpr size_t kHelpWidth = 100;

std::vector<Option> with_help(std::vector<Option> options) {
  const bool is_letter_taken = std::ranges::count(options, 'h', &Option::letter) > 0;
  options.push_back({.name = "help", .letter = is_letter_taken ? '\0' : 'h', .help = "Show this text."});
  return options;
}

std::vector<program_options::option> split_into_options(const std::vector<Option>& options,
                                                        const std::vector<std::string>& words) {
  program_options::options_description known;
  std::vector<std::string> spellings;
  for (const Option& option : options) {
    const std::string names = option.letter ? fmt::format("{},{}", option.name, option.letter) : option.name;
    known.add_options()(names.c_str(), new program_options::untyped_value(option.value.empty()));
    spellings.push_back("--" + option.name);
  }
  // An abbreviation would change its meaning when a command gains an option.
  namespace style = program_options::command_line_style;
  program_options::command_line_parser parser(words);
  try {
    return parser.options(known).style(style::default_style ^ style::allow_guessing).run().options;
  } catch (const program_options::unknown_option& mistake) {
    const std::string word = mistake.get_option_name();
    const std::string name = word.substr(0, word.find('='));  // The value may be a password.
    throw UsageError(fmt::format("there is no option '{}'.{}", name, did_you_mean(name, spellings)));
  } catch (const program_options::error& mistake) {
    throw UsageError(mistake.what());
  }
}

std::string label_of(const Option& option) {
  const std::string letter = option.letter ? fmt::format("-{},", option.letter) : "";
  return fmt::format("  {:3} --{} {}", letter, option.name, option.value);
}

// For text that starts in the column `indent`.
std::string wrap(std::string_view text, size_t indent) {
  std::string lines;
  size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    if (column > indent && column + word.size() > kHelpWidth) {
      lines += '\n' + std::string(indent, ' ');
      column = indent;
    }
    lines.append(column > indent ? " " : "").append(word);
    column += word.size() + 1;
  }
  return lines;
}

}  // namespace

std::optional<std::string> Arguments::text(const std::string& name) const {
  return has(name) ? std::optional(options.at(name).back()) : std::nullopt;
}

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? options.at(name) : std::vector<std::string>();
}

std::optional<uint64_t> Arguments::number(const std::string& name, uint64_t least, uint64_t most) const {
  const std::optional<std::string> given = text(name);
  if (!given) return std::nullopt;
  const std::optional<uint64_t> value = parse_quantity(*given);
  if (!value) throw UsageError(fmt::format("--{} takes a number such as 4 or 64MiB, not '{}'", name, *given));
  if (*value < least) throw UsageError(fmt::format("--{} must be at least {}", name, least));
  if (*value > most) throw UsageError(fmt::format("--{} must be at most {}", name, most));
  return value;
}

Arguments parse_arguments(const Command& command, const std::vector<std::string>& words) {
  const std::vector<Option> options = with_help(command.options);
  const std::vector<std::string> spelt = command.spell_out ? command.spell_out(words) : words;
  Arguments arguments;
  for (const program_options::option& given : split_into_options(options, spelt)) {
    const std::string value = given.value.empty() ? "" : given.value.front();
    const auto option = std::ranges::find(options, given.string_key, &Option::name);
    if (option == options.end()) {
      if (!command.takes_operands) throw UsageError(fmt::format("'{}' belongs to no option", value));
      arguments.operands.push_back(value);
      continue;
    }
    if (arguments.has(option->name) && !option->repeats) {
      throw UsageError(fmt::format("--{} is given twice", option->name));
    }
    arguments.options[option->name].push_back(value);
  }
  return arguments;
}

std::string usage_line(const Command& command) { return fmt::format("varve {} {}", command.name, command.synopsis); }

std::string help_text(const Command& command) {
  const std::vector<Option> options = with_help(command.options);
  size_t indent = 0;
  for (const Option& option : options) indent = std::max(indent, label_of(option).size() + 2);

  std::string text = fmt::format("Usage: {}\n\n{}\n\nOptions:\n", usage_line(command), command.summary);
  for (const Option& option : options) {
    text += fmt::format("{:{}}{}\n", label_of(option), indent, wrap(option.help, indent));
  }
  return command.details.empty() ? text : fmt::format("{}\n{}\n", text, command.details);
}

}  // namespace varve
