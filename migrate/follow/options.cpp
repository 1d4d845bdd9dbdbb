#include "migrate/follow/options.h"

#include <algorithm>

#include "core/text/parse_number.h"
#include "core/text/strings.h"

namespace varve::follow {
namespace {

using std::chrono::milliseconds;

constexpr std::string_view kListSetting = "materialized_mysql_tables_list";
constexpr size_t kPasswordArgument = 3;
constexpr uint64_t kLargestNumber = 1'000'000'000;

const std::string& text_of(const ast::Setting& setting) {
  if (setting.value.is<std::string>()) return setting.value.string();
  throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} takes a string.", setting.name);
}

uint64_t number_of(const ast::Setting& setting, uint64_t least) {
  const uint64_t number = setting.value.is<uint64_t>() ? setting.value.as<uint64_t>() : UINT64_MAX;
  if (number >= least && number <= kLargestNumber) return number;
  throw Error(ErrorCode::BAD_ARGUMENTS, "The setting {} takes a number from {} to {}.", setting.name, least,
              kLargestNumber);
}

// A rule that holds a comma needs the form with one rule on each line.
std::vector<std::string> split_items(std::string_view text, bool may_have_lines) {
  std::vector<std::string> items;
  for (const std::string_view item :
       split(text, may_have_lines && text.find('\n') != std::string_view::npos ? '\n' : ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

void apply_setting(const ast::Setting& setting, Options& options) {
  const std::string& name = setting.name;
  if (name == kListSetting) {
    for (std::string& table : split_items(text_of(setting), false)) options.listed_tables.insert(std::move(table));
  } else if (name == "table_filter") {
    if (const auto rules = split_items(text_of(setting), true); !rules.empty()) options.filter.emplace(rules);
  } else if (name == "unrelated_databases") {
    options.unrelated_databases = split_items(text_of(setting), false);
  } else if (name == "max_flush_data_time") {
    options.commit_interval = milliseconds(number_of(setting, 1));
  } else if (name == "max_wait_time_when_mysql_unavailable") {
    options.retry_pause = milliseconds(number_of(setting, 1));
  } else if (name == "max_rows_in_copy_chunk") {
    options.copy_chunk_rows = number_of(setting, 1);
  } else if (name == "max_copy_rows_per_second") {
    options.copy_rows_per_second = number_of(setting, 0);
  } else if (name == "purge_deleted_rows_after") {
    options.purge_interval = std::chrono::seconds(number_of(setting, 0));
  } else if (name == "ssl_mode") {
    options.login.tls = mysql::parse_tls(text_of(setting));
  } else if (name == "ssl_ca") {
    options.login.ca_file = text_of(setting);
  } else if (name == "allows_query_when_mysql_lost") {
    if (number_of(setting, 0) != 0) return;
    throw Error(ErrorCode::NOT_IMPLEMENTED, "{} = 0 is not implemented. system.followed_tables shows the lag.", name);
  } else if (name != "max_rows_in_buffer" && name != "max_bytes_in_buffer" && name != "max_rows_in_buffers" &&
             name != "max_bytes_in_buffers") {
    throw Error(ErrorCode::UNKNOWN_SETTING, "The setting {} is unknown or not implemented for {}.", name, kEngineName);
  }
}

std::vector<std::string> read_arguments(const ast::Engine& engine) {
  std::vector<std::string> texts;
  for (const ast::ExpressionPtr& argument : engine.arguments) {
    const auto* literal = argument->as<ast::Literal>();
    if (literal && literal->value.is<std::string>()) texts.push_back(literal->value.string());
  }
  const bool is_known = engine.name == kEngineName || engine.name == kOlderEngineName;
  if (is_known && texts.size() == kPasswordArgument + 1 && engine.arguments.size() == texts.size()) return texts;
  throw Error(ErrorCode::BAD_ARGUMENTS, "Write the engine as {}('host:port', 'database', 'user', 'password').",
              kEngineName);
}

void read_address(std::string_view address, mysql::Login& login) {
  const size_t colon = address.ends_with(']') ? std::string_view::npos : address.rfind(':');
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  uint64_t port = login.port;
  if (host.empty() || host.find_first_of("/@") != std::string_view::npos ||
      (colon != std::string_view::npos && !parse_digits(address.substr(colon + 1), port)) || port == 0 ||
      port > UINT16_MAX) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The first argument of {} must be 'host:port'.", kEngineName);
  }
  login.host = host;
  login.port = port;
}

}  // namespace

bool Options::wants(std::string_view table) const {
  return listed_tables.contains(table) || (filter ? filter->accepts(database, table) : listed_tables.empty());
}

Options read_options(const ast::Engine& engine) {
  const std::vector<std::string> arguments = read_arguments(engine);
  if (engine.partition_by || engine.primary_key || engine.order_by || engine.sample_by || !engine.ttl.empty()) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} takes no keys and no TTL.", kEngineName);
  }
  Options options{.login = {.user = arguments[2], .password = arguments[kPasswordArgument]}, .database = arguments[1]};
  read_address(arguments[0], options.login);
  for (const ast::Setting& setting : engine.settings) apply_setting(setting, options);
  return options;
}

std::string take_password(ast::Engine& engine) {
  std::string password = read_arguments(engine)[kPasswordArgument];
  engine.name = kEngineName;
  engine.arguments[kPasswordArgument] = ast::make_literal("[HIDDEN]");
  return password;
}

void change_settings(ast::Engine& engine, const ast::Settings& changes) {
  for (const ast::Setting& change : changes) {
    std::erase_if(engine.settings, [&](const ast::Setting& old) { return old.name == change.name; });
    if (!change.value.is_null()) engine.settings.push_back(change);
  }
}

void want_table(ast::Engine& engine, const std::string& table) {
  const Options options = read_options(engine);
  if (options.wants(table)) return;
  if (split_items(table, false) != std::vector{table}) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "{} cannot hold the name {}. Make table_filter accept it first.",
                kListSetting, backquote(table));
  }
  std::vector<std::string> tables(options.listed_tables.begin(), options.listed_tables.end());
  tables.push_back(table);
  change_settings(engine, {{std::string(kListSetting), join(tables, ",")}});
}

}  // namespace varve::follow
