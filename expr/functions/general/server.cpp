// Facts about the server, the statement and an expression; and functions that exist to test queries.
#include <atomic>
#include <thread>

#include "config/settings.h"
#include "core/version.h"
#include "expr/evaluation/masks.h"
#include "expr/functions/families.h"
#include "expr/functions/general/type_names.h"
#include "expr/functions/typing.h"
#include "expr/row_kernel.h"
#include "sql/parser.h"

namespace varve {
namespace {

constexpr uint64_t kClickHouseRevision = 54513;  // That of kClickHouseVersion.

constexpr double kMaxSleepSeconds = 3;

const auto process_start = std::chrono::steady_clock::now();

Bind fact(std::function<ExpressionPtr(const FunctionContext&)> read) {
  return [read = std::move(read)](CallSite& call) {
    call.require_count(0);
    return replace_with(read(call.context()));
  };
}

Bind text_fact(std::string FunctionContext::* field) {
  return fact([field](const FunctionContext& context) { return make_literal(context.*field); });
}

ExpressionPtr uptime(const FunctionContext&) {
  const auto elapsed = std::chrono::steady_clock::now() - process_start;
  return make_constant(TypeId::uint32, std::chrono::duration_cast<std::chrono::seconds>(elapsed).count());
}

BoundFunction bind_get_macro(CallSite& call) {
  call.require_count(1);
  const std::string name = call.constant_string(0);
  const auto found = call.context().macros.find(name);
  if (found == call.context().macros.end()) {
    throw Error(ErrorCode::NO_ELEMENTS_IN_CONFIG, "There is no macro '{}'. Add it under `macros` in the configuration.",
                name);
  }
  return replace_with(make_literal(found->second));
}

BoundFunction bind_get_setting(CallSite& call) {
  call.require_count(1);
  if (!call.context().setting) throw Error(ErrorCode::NOT_IMPLEMENTED, "getSetting cannot be used here.");
  const std::string name = call.constant_string(0);
  const Value value = call.context().setting(name);
  for (const SettingDescription& setting : Settings().describe()) {
    if (setting.name == name && setting.type == "Bool") return replace_with(make_constant(TypeId::boolean, value));
  }
  return replace_with(make_literal(value));
}

Bind about_argument(ExpressionPtr (*describe)(const Expression&)) {
  return [describe](CallSite& call) {
    call.require_count(1);
    return replace_with(describe(*call.expression(0)));
  };
}

ExpressionPtr default_of(const Type& type) { return make_constant(type, type.default_value()); }

BoundFunction bind_identity(CallSite& call) {
  call.require_count(1);
  return {.result_type = call.expression(0)->type(), .kernel = [](const Batch& batch) { return batch[0]; }};
}

Vector zeros(const Batch& batch) { return Vector::constant(batch.result_type, 0, batch.rows); }

template <bool kForEachRow>
BoundFunction bind_sleep(CallSite& call) {
  call.require_count(1);
  call.require(0, is_plain_number(call.type(0)) && !call.constant(0).is_null(), "a number");
  const auto seconds = call.constant(0).as<double>();
  if (!(seconds >= 0)) throw Error(ErrorCode::BAD_ARGUMENTS, "Cannot sleep for {} seconds.", seconds);
  const auto kernel = [seconds](const Batch& batch) {
    const double total = kForEachRow ? seconds * static_cast<double>(batch.rows) : seconds;
    if (total > kMaxSleepSeconds) {
      throw Error(ErrorCode::TOO_SLOW, "Cannot sleep for {} seconds; the most is {} for one block of rows.", total,
                  kMaxSleepSeconds);
    }
    std::this_thread::sleep_for(std::chrono::duration<double>(total));
    return zeros(batch);
  };
  return {.result_type = TypeId::uint8, .kernel = kernel, .can_throw = true};
}

BoundFunction bind_throw_if(CallSite& call) {
  call.require_count(1, 2);
  call.require(0, is_plain_number(call.type(0)), "a number");
  const std::string message = call.size() == 2 ? call.constant_string(1) : "The condition of throwIf is true.";
  const auto kernel = [message](const Batch& batch) {
    if (first_set(truth_mask(batch[0]), batch.rows) == batch.rows) return zeros(batch);
    throw Error(ErrorCode::FUNCTION_THROW_IF_VALUE_IS_NON_ZERO, "{}", message);
  };
  return {.result_type = TypeId::uint8, .kernel = kernel, .can_throw = true};
}

Vector count_from(uint64_t first, const Batch& batch) {
  return map_rows(batch, [&] { return first++; });
}

Bind about_rows(Vector (*compute)(const Batch&, std::atomic<uint64_t>& counter)) {
  return [compute](CallSite& call) -> BoundFunction {
    call.require_count(0);
    const auto counter = std::make_shared<std::atomic<uint64_t>>(0);
    return {.result_type = TypeId::uint64, .kernel = [=](const Batch& batch) { return compute(batch, *counter); }};
  };
}

void register_facts(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.volatility = Volatility::statement;
    registry.add(std::move(function));
  };
  add({.name = "version",
       .ignores_case = true,
       .summary = "The ClickHouse version that this server is compatible with.",
       .example = {"version()", std::string(kClickHouseVersion)},
       .bind = fact([](const FunctionContext&) { return make_literal(kClickHouseVersion); })});
  add({.name = "revision",
       .summary = "The protocol revision of that ClickHouse version.",
       .example = {"revision()", std::to_string(kClickHouseRevision)},
       .bind = fact([](const FunctionContext&) { return make_constant(TypeId::uint32, kClickHouseRevision); })});
  add({.name = "currentDatabase",
       .aliases = {"DATABASE", "SCHEMA", "current_database"},
       .ignores_case = true,
       .summary = "The database that names without one refer to.",
       .example = {"currentDatabase()", "default"},
       .bind = text_fact(&FunctionContext::database)});
  add({.name = "currentUser",
       .aliases = {"user", "current_user"},
       .ignores_case = true,
       .summary = "The user who runs the statement.",
       .example = {"currentUser()", "default"},
       .bind = text_fact(&FunctionContext::user)});
  add({.name = "hostName",
       .aliases = {"hostname", "displayName", "FQDN"},
       .summary = "The name of the server's host.",
       .example = {"toTypeName(hostName())", "String"},
       .bind = text_fact(&FunctionContext::host_name)});
  add({.name = "queryID",
       .aliases = {"query_id", "initialQueryID", "initial_query_id", "currentQueryID"},
       .summary = "The id of the statement.",
       .example = {"toTypeName(queryID())", "String"},
       .bind = text_fact(&FunctionContext::query_id)});
  add({.name = "uptime",
       .summary = "The seconds since the server started.",
       .example = {"uptime() >= 0", "1"},
       .bind = fact(uptime)});
  add({.name = "shardNum",
       .summary = "The number of the shard that a row of a Distributed table comes from. Otherwise 0.",
       .example = {"shardNum()", "0"},
       .bind = fact([](const FunctionContext&) { return make_constant(TypeId::uint32, 0U); })});
  add({.name = "shardCount",
       .summary = "How many shards the Distributed table has that a row comes from. Otherwise 0.",
       .example = {"shardCount()", "0"},
       .bind = fact([](const FunctionContext&) { return make_constant(TypeId::uint32, 0U); })});
  add({.name = "getMacro",
       .summary = "A macro from the server's configuration.",
       .example = {"getMacro('shard')", "01"},
       .bind = bind_get_macro});
  add({.name = "getSetting",
       .summary = "The value that a setting has in this statement.",
       .example = {"getSetting('max_threads') >= 0", "1"},
       .bind = bind_get_setting});
}

void register_inspection(FunctionRegistry& registry) {
  registry.add({.name = "ignore",
                .summary = "Computes its arguments and gives 0.",
                .example = {"ignore('any', NULL)", "0"},
                .bind = [](CallSite&) { return BoundFunction{.result_type = TypeId::uint8, .kernel = zeros}; },
                .nulls = Nulls::visible,
                .keeps_low_cardinality = false});
  registry.add(
      {.name = "toTypeName",
       .summary = "The name of the argument's type.",
       .example = {"toTypeName(1 + 1)", "UInt16"},
       .bind = about_argument([](const Expression& value) { return make_literal(pretty_type_name(value.type())); }),
       .nulls = Nulls::visible});
  registry.add({.name = "isConstant",
                .summary = "1 if the argument is known before any row is read.",
                .example = {"isConstant(1 + 1)", "1"},
                .bind = about_argument([](const Expression& value) { return make_literal(value.is_constant()); }),
                .nulls = Nulls::visible});
  registry.add({.name = "defaultValueOfArgumentType",
                .summary = "The default value of the argument's type.",
                .example = {"defaultValueOfArgumentType([1])", "[]"},
                .bind = about_argument([](const Expression& value) { return default_of(value.type()); }),
                .nulls = Nulls::visible});
  registry.add({.name = "defaultValueOfTypeName",
                .summary = "The default value of the type with this name.",
                .example = {"defaultValueOfTypeName('Date')", "1970-01-01"},
                .bind = [](CallSite& call) {
                  call.require_count(1);
                  return replace_with(default_of(parse_type(call.constant_string(0))));
                }});
}

// None of these is folded into a constant.
void register_test_aids(FunctionRegistry& registry) {
  const auto add = [&](ScalarFunction function) {
    function.volatility = Volatility::row;
    function.keeps_low_cardinality = false;
    registry.add(std::move(function));
  };
  add({.name = "materialize",
       .aliases = {"identity"},
       .summary = "The argument, as a column and never as a constant.",
       .example = {"isConstant(materialize(1))", "0"},
       .bind = bind_identity,
       .nulls = Nulls::visible});
  add({.name = "sleep",
       .summary = "Waits for up to 3 seconds on each block of rows, and gives 0.",
       .example = {"sleep(0.001)", "0"},
       .bind = bind_sleep<false>});
  add({.name = "sleepEachRow",
       .summary = "Waits on each row, for up to 3 seconds on one block, and gives 0.",
       .example = {"sleepEachRow(0.001)", "0"},
       .bind = bind_sleep<true>});
  add({.name = "throwIf",
       .summary = "Fails the statement, with the message if one is given, where the condition is true.",
       .example = {"throwIf(1 > 2, 'impossible')", "0"},
       .bind = bind_throw_if});
  add({.name = "blockSize",
       .summary = "The number of rows that are computed together with this one.",
       .example = {"blockSize()", "1"},
       .bind = about_rows(
           [](const Batch& batch, auto&) { return Vector::constant(batch.result_type, batch.rows, batch.rows); })});
  add({.name = "rowNumberInBlock",
       .summary = "The row's position, from 0, among the rows that are computed together.",
       .example = {"rowNumberInBlock()", "0"},
       .bind = about_rows([](const Batch& batch, auto&) { return count_from(0, batch); })});
  add({.name = "rowNumberInAllBlocks",
       .summary = "Numbers the rows from 0, in the order in which they are computed.",
       .example = {"rowNumberInAllBlocks()", "0"},
       .bind = about_rows(
           [](const Batch& batch, auto& counter) { return count_from(counter.fetch_add(batch.rows), batch); })});
}

}  // namespace

void register_server_functions(FunctionRegistry& registry) {
  register_facts(registry);
  register_inspection(registry);
  register_test_aids(registry);
}

}  // namespace varve
