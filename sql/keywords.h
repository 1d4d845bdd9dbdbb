// sql/keywords.h: the keywords that stand for enumerators, so that the parser and the printer agree on them.
//
// A phrase comes before any shorter one that it begins with. The first phrase for a meaning is the one printed.
#pragma once

#include <string_view>

#include "core/error.h"
#include "sql/ast/statement.h"

namespace varve::sql {

// The operator that stands for {name:Type} in the query of a view. Its operands are those two, as strings.
inline constexpr std::string_view kOpenParameter = "_parameter";

template <typename Meaning>
struct Keyword {
  std::string_view phrase;
  Meaning meaning;
};

template <typename Meaning, size_t N>
std::string_view phrase_of(const Keyword<Meaning> (&keywords)[N], Meaning meaning) {
  for (const auto& keyword : keywords) {
    if (keyword.meaning == meaning) return keyword.phrase;
  }
  VARVE_UNREACHABLE();
}

enum class Precedence { lowest, ternary, or_, and_, not_, null_test, between, comparison, concat, sum, product, unary };

struct BinaryOperator {
  std::string_view phrase;
  std::string_view function;
  Precedence precedence;
};

inline constexpr BinaryOperator kBinaryOperators[] = {
    {"OR", "or", Precedence::or_},
    {"AND", "and", Precedence::and_},
    {"IS NOT DISTINCT FROM", "isNotDistinctFrom", Precedence::null_test},
    {"IS DISTINCT FROM", "isDistinctFrom", Precedence::null_test},
    {"<=>", "isNotDistinctFrom", Precedence::comparison},
    {"=", "equals", Precedence::comparison},
    {"==", "equals", Precedence::comparison},
    {"!=", "notEquals", Precedence::comparison},
    {"<>", "notEquals", Precedence::comparison},
    {"<", "less", Precedence::comparison},
    {"<=", "lessOrEquals", Precedence::comparison},
    {">", "greater", Precedence::comparison},
    {">=", "greaterOrEquals", Precedence::comparison},
    {"LIKE", "like", Precedence::comparison},
    {"ILIKE", "ilike", Precedence::comparison},
    {"NOT LIKE", "notLike", Precedence::comparison},
    {"NOT ILIKE", "notILike", Precedence::comparison},
    {"REGEXP", "match", Precedence::comparison},
    {"IN", "in", Precedence::comparison},
    {"NOT IN", "notIn", Precedence::comparison},
    {"GLOBAL IN", "globalIn", Precedence::comparison},
    {"GLOBAL NOT IN", "globalNotIn", Precedence::comparison},
    {"||", "concat", Precedence::concat},
    {"+", "plus", Precedence::sum},
    {"-", "minus", Precedence::sum},
    {"*", "multiply", Precedence::product},
    {"/", "divide", Precedence::product},
    {"%", "modulo", Precedence::product},
    {"MOD", "modulo", Precedence::product},
    {"DIV", "intDiv", Precedence::product},
};

inline constexpr Keyword<std::string_view> kLikeFunctions[] = {
    {"LIKE", "like"}, {"ILIKE", "ilike"}, {"NOT LIKE", "notLike"}, {"NOT ILIKE", "notILike"}};

inline constexpr Keyword<ast::NullsAction> kNullsActions[] = {
    {"RESPECT NULLS", ast::NullsAction::respect},
    {"IGNORE NULLS", ast::NullsAction::ignore},
};

inline constexpr Keyword<ast::ColumnTransformer::Kind> kTransformers[] = {
    {"EXCEPT", ast::ColumnTransformer::Kind::except},
    {"REPLACE", ast::ColumnTransformer::Kind::replace},
    {"APPLY", ast::ColumnTransformer::Kind::apply},
};

inline constexpr Keyword<ast::Frame::Unit> kFrameUnits[] = {
    {"ROWS", ast::Frame::Unit::rows},
    {"RANGE", ast::Frame::Unit::range},
    {"GROUPS", ast::Frame::Unit::groups},
};

inline constexpr Keyword<ast::FrameBound::Kind> kFixedBounds[] = {
    {"UNBOUNDED PRECEDING", ast::FrameBound::Kind::unbounded_preceding},
    {"CURRENT ROW", ast::FrameBound::Kind::current_row},
    {"UNBOUNDED FOLLOWING", ast::FrameBound::Kind::unbounded_following},
};

inline constexpr Keyword<ast::FrameBound::Kind> kOffsetBounds[] = {
    {"PRECEDING", ast::FrameBound::Kind::preceding},
    {"FOLLOWING", ast::FrameBound::Kind::following},
};

inline constexpr Keyword<ast::JoinKind> kJoinKinds[] = {
    {"INNER", ast::JoinKind::inner}, {"LEFT", ast::JoinKind::left},   {"RIGHT", ast::JoinKind::right},
    {"FULL", ast::JoinKind::full},   {"CROSS", ast::JoinKind::cross}, {"PASTE", ast::JoinKind::paste},
};

inline constexpr Keyword<ast::JoinStrictness> kJoinStrictnesses[] = {
    {"ALL", ast::JoinStrictness::all},   {"ANY", ast::JoinStrictness::any},   {"SEMI", ast::JoinStrictness::semi},
    {"ANTI", ast::JoinStrictness::anti}, {"ONLY", ast::JoinStrictness::anti}, {"ASOF", ast::JoinStrictness::asof},
};

inline constexpr Keyword<ast::Grouping> kGroupings[] = {
    {"WITH ROLLUP", ast::Grouping::rollup},
    {"WITH CUBE", ast::Grouping::cube},
};

inline constexpr Keyword<ast::SetOperation::Kind> kSetOperations[] = {
    {"UNION", ast::SetOperation::Kind::union_},
    {"INTERSECT", ast::SetOperation::Kind::intersect},
    {"EXCEPT", ast::SetOperation::Kind::except},
};

inline constexpr Keyword<ast::SetOperation::Mode> kSetModes[] = {
    {"ALL", ast::SetOperation::Mode::all},
    {"DISTINCT", ast::SetOperation::Mode::distinct},
};

inline constexpr Keyword<ast::DefaultKind> kDefaultKinds[] = {
    {"DEFAULT", ast::DefaultKind::default_},
    {"MATERIALIZED", ast::DefaultKind::materialized},
    {"ALIAS", ast::DefaultKind::alias},
    {"EPHEMERAL", ast::DefaultKind::ephemeral},
};

inline constexpr Keyword<ast::CreateTable::Kind> kTableKinds[] = {
    {"TABLE", ast::CreateTable::Kind::table},
    {"VIEW", ast::CreateTable::Kind::view},
    {"MATERIALIZED VIEW", ast::CreateTable::Kind::materialized_view},
};

inline constexpr Keyword<ast::ObjectKind> kObjectKinds[] = {
    {"TABLE", ast::ObjectKind::table},
    {"VIEW", ast::ObjectKind::view},
    {"DATABASE", ast::ObjectKind::database},
};

inline constexpr Keyword<ast::Drop::Action> kDropActions[] = {
    {"DROP", ast::Drop::Action::drop},
    {"DETACH", ast::Drop::Action::detach},
    {"ATTACH", ast::Drop::Action::attach},
    {"TRUNCATE", ast::Drop::Action::truncate},
};

// PARTITION or PART follows the phrase of a command on partitions, so those come last.
inline constexpr Keyword<ast::AlterCommand::Kind> kAlterCommands[] = {
    {"ADD COLUMN", ast::AlterCommand::Kind::add_column},
    {"DROP COLUMN", ast::AlterCommand::Kind::drop_column},
    {"CLEAR COLUMN", ast::AlterCommand::Kind::clear_column},
    {"RENAME COLUMN", ast::AlterCommand::Kind::rename_column},
    {"COMMENT COLUMN", ast::AlterCommand::Kind::comment_column},
    {"MODIFY COLUMN", ast::AlterCommand::Kind::modify_column},
    {"ALTER COLUMN", ast::AlterCommand::Kind::modify_column},
    {"MODIFY COLUMN", ast::AlterCommand::Kind::remove_column_property},
    {"MATERIALIZE COLUMN", ast::AlterCommand::Kind::materialize_column},
    {"ADD INDEX", ast::AlterCommand::Kind::add_index},
    {"DROP INDEX", ast::AlterCommand::Kind::drop_index},
    {"CLEAR INDEX", ast::AlterCommand::Kind::clear_index},
    {"MATERIALIZE INDEX", ast::AlterCommand::Kind::materialize_index},
    {"ADD CONSTRAINT", ast::AlterCommand::Kind::add_constraint},
    {"DROP CONSTRAINT", ast::AlterCommand::Kind::drop_constraint},
    {"ADD PROJECTION", ast::AlterCommand::Kind::add_projection},
    {"DROP PROJECTION", ast::AlterCommand::Kind::drop_projection},
    {"CLEAR PROJECTION", ast::AlterCommand::Kind::clear_projection},
    {"MATERIALIZE PROJECTION", ast::AlterCommand::Kind::materialize_projection},
    {"MODIFY ORDER BY", ast::AlterCommand::Kind::modify_order_by},
    {"MODIFY SAMPLE BY", ast::AlterCommand::Kind::modify_sample_by},
    {"REMOVE SAMPLE BY", ast::AlterCommand::Kind::remove_sample_by},
    {"MODIFY TTL", ast::AlterCommand::Kind::modify_ttl},
    {"REMOVE TTL", ast::AlterCommand::Kind::remove_ttl},
    {"MATERIALIZE TTL", ast::AlterCommand::Kind::materialize_ttl},
    {"MODIFY SETTING", ast::AlterCommand::Kind::modify_setting},
    {"RESET SETTING", ast::AlterCommand::Kind::reset_setting},
    {"MODIFY COMMENT", ast::AlterCommand::Kind::modify_comment},
    {"MODIFY QUERY", ast::AlterCommand::Kind::modify_query},
    {"UPDATE", ast::AlterCommand::Kind::update},
    {"DELETE", ast::AlterCommand::Kind::delete_},
    {"DROP DETACHED", ast::AlterCommand::Kind::drop_detached},
    {"DROP", ast::AlterCommand::Kind::drop_partition},
    {"DETACH", ast::AlterCommand::Kind::detach_partition},
    {"ATTACH", ast::AlterCommand::Kind::attach_partition},
    {"REPLACE", ast::AlterCommand::Kind::replace_partition},
    {"MOVE", ast::AlterCommand::Kind::move_partition},
    {"MOVE", ast::AlterCommand::Kind::move_to_shard},
};

inline constexpr Keyword<ast::Explain::Kind> kExplainKinds[] = {
    {"PLAN", ast::Explain::Kind::plan},
    {"PIPELINE", ast::Explain::Kind::pipeline},
    {"AST", ast::Explain::Kind::ast},
    {"SYNTAX", ast::Explain::Kind::syntax},
    {"QUERY TREE", ast::Explain::Kind::query_tree},
    {"ESTIMATE", ast::Explain::Kind::estimate},
};

inline constexpr Keyword<ast::Show::Kind> kShowKinds[] = {
    {"DATABASES", ast::Show::Kind::databases}, {"TABLES", ast::Show::Kind::tables},
    {"COLUMNS", ast::Show::Kind::columns},     {"FIELDS", ast::Show::Kind::columns},
    {"INDEXES", ast::Show::Kind::indexes},     {"INDEX", ast::Show::Kind::indexes},
    {"INDICES", ast::Show::Kind::indexes},     {"KEYS", ast::Show::Kind::indexes},
    {"SETTINGS", ast::Show::Kind::settings},   {"CLUSTERS", ast::Show::Kind::clusters},
    {"FUNCTIONS", ast::Show::Kind::functions}, {"ENGINES", ast::Show::Kind::engines},
    {"MERGES", ast::Show::Kind::merges},       {"PROCESSLIST", ast::Show::Kind::processlist},
};

inline constexpr Keyword<ast::AlterDatabase::Kind> kAlterDatabaseCommands[] = {
    {"MODIFY SETTING", ast::AlterDatabase::Kind::modify_setting},
    {"MODIFY ENGINE", ast::AlterDatabase::Kind::modify_engine},
    {"PAUSE", ast::AlterDatabase::Kind::pause},
    {"RESUME", ast::AlterDatabase::Kind::resume},
    {"SYNC", ast::AlterDatabase::Kind::sync},
    {"RELOAD TABLE", ast::AlterDatabase::Kind::reload_table},
    {"ATTACH TABLE", ast::AlterDatabase::Kind::attach_table},
};

inline constexpr Keyword<ast::System::Kind> kSystemCommands[] = {
    {"SYNC REPLICA", ast::System::Kind::sync_replica},
    {"RESTART REPLICA", ast::System::Kind::restart_replica},
    {"RESTORE REPLICA", ast::System::Kind::restore_replica},
    {"RESTORE TABLES", ast::System::Kind::restore_tables},
    {"DROP REPLICA", ast::System::Kind::drop_replica},
    {"STOP MERGES", ast::System::Kind::stop_merges},
    {"START MERGES", ast::System::Kind::start_merges},
    {"STOP TTL MERGES", ast::System::Kind::stop_ttl_merges},
    {"START TTL MERGES", ast::System::Kind::start_ttl_merges},
    {"STOP FETCHES", ast::System::Kind::stop_fetches},
    {"START FETCHES", ast::System::Kind::start_fetches},
    {"STOP REPLICATED SENDS", ast::System::Kind::stop_replicated_sends},
    {"START REPLICATED SENDS", ast::System::Kind::start_replicated_sends},
    {"STOP REPLICATION QUEUES", ast::System::Kind::stop_replication_queues},
    {"START REPLICATION QUEUES", ast::System::Kind::start_replication_queues},
    {"STOP DISTRIBUTED SENDS", ast::System::Kind::stop_distributed_sends},
    {"START DISTRIBUTED SENDS", ast::System::Kind::start_distributed_sends},
    {"FLUSH DISTRIBUTED", ast::System::Kind::flush_distributed},
    {"FLUSH LOGS", ast::System::Kind::flush_logs},
    {"RELOAD CONFIG", ast::System::Kind::reload_config},
    {"COPY SCHEMA", ast::System::Kind::copy_schema},
};

}  // namespace varve::sql
