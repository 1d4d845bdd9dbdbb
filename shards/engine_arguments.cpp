#include "shards/engine_arguments.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "expr/binder.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

constexpr std::array<std::string_view, 3> kRoles = {"The cluster", "The database", "The table"};
constexpr size_t kMostArguments = 5;

// These tune ClickHouse's background spool, as the storage policy does. Here an INSERT reaches its shards at once.
constexpr auto kSpoolSettings = std::to_array<std::string_view>({
    "background_insert_batch",
    "background_insert_max_sleep_time_ms",
    "background_insert_sleep_time_ms",
    "background_insert_split_batch_on_failure",
    "bytes_to_delay_insert",
    "bytes_to_throw_insert",
    "flush_on_detach",
    "fsync_after_insert",
    "fsync_directories",
    "max_delay_to_insert",
    "monitor_batch_inserts",
    "monitor_max_sleep_time_ms",
    "monitor_sleep_time_ms",
    "monitor_split_batch_on_failure",
});

void require_argument_count(const ast::Engine& engine) {
  if (engine.arguments.size() >= kRoles.size() && engine.arguments.size() <= kMostArguments) return;
  throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
              "Write Distributed(cluster, database, table[, sharding_key[, policy]]). It was given {} arguments.",
              engine.arguments.size());
}

void require_no_clauses(const ast::Engine& engine) {
  if (engine.partition_by || engine.primary_key || engine.order_by || engine.sample_by) {
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "The engine Distributed takes no PARTITION BY, PRIMARY KEY, ORDER BY or SAMPLE BY. Give them to the "
                "table on the shards.");
  }
  for (const ast::Setting& setting : engine.settings) {
    if (std::ranges::count(kSpoolSettings, setting.name) > 0) continue;
    throw Error(ErrorCode::UNKNOWN_SETTING, "The setting {} is not implemented for the engine Distributed.{}",
                setting.name, setting.name == "skip_unavailable_shards" ? " Give it to the query." : "");
  }
}

}  // namespace

EngineArguments EngineArguments::parse(const ast::Engine& engine) {
  require_argument_count(engine);
  require_no_clauses(engine);
  const ast::Expressions& arguments = engine.arguments;
  if (arguments.size() == kMostArguments) name_in_argument(arguments.back(), "The policy", {});
  const auto name = [&](size_t index) { return name_in_argument(arguments[index], kRoles[index], {}); };
  return {name(0), {name(1), name(2)}, arguments.size() > kRoles.size() ? arguments[kRoles.size()] : nullptr};
}

void spell_out_names(ast::Engine& engine, const FunctionContext& context) {
  if (engine.name != kDistributedEngine) return;
  require_argument_count(engine);
  for (size_t i = 0; i < kRoles.size(); ++i) {
    const std::string name = name_in_argument(engine.arguments[i], kRoles[i], context);
    const bool means_current_database = i == 1 && name.empty();
    engine.arguments[i] = ast::make_literal(means_current_database ? context.database : name);
  }
}

std::string name_in_argument(const ast::ExpressionPtr& argument, std::string_view role,
                             const FunctionContext& context) {
  if (const auto* identifier = argument->as<ast::Identifier>()) return identifier->full_name();
  const ExpressionPtr constant = evaluate_constant(argument, context);
  if (constant->type().is_string() && !constant->value().is_null()) return constant->value().string();
  throw Error(ErrorCode::BAD_ARGUMENTS, "{} must be a name or a string, but it is {}.", role, to_sql(*argument));
}

}  // namespace varve::shards
