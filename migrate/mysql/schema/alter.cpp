// ALTER TABLE. It knows the clauses that leave stored values alone, and gives up on every other.
#include <algorithm>
#include <cfloat>
#include <span>

#include "core/text/ascii.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "migrate/mysql/column_builder.h"
#include "migrate/mysql/schema/elements.h"
#include "migrate/mysql/schema/statement.h"

namespace varve::mysql {
namespace {

using Default = DeclaredColumn::Default;

constexpr uint64_t kLongestCharacter = 4;

[[noreturn]] void give_up(std::string_view what) {
  throw Error(ErrorCode::NOT_IMPLEMENTED, "The source ran an ALTER TABLE that {}.", what);
}

// Whether its character set surely has all of the text.
bool can_hold(const ColumnType& type, std::string_view text) { return type.charset == "utf8mb4" || is_ascii(text); }

bool can_hold_members(const ColumnType& type) {
  return std::ranges::all_of(type.members, [&](const std::string& member) { return can_hold(type, member); });
}

// Whether MySQL stores a default as it is written, with no rounding, time zone or other reading.
bool is_taken_literally(const DeclaredColumn& declared) {
  const ColumnType& type = declared.column.type;
  const std::string& text = declared.default_text;
  const size_t point = text.find('.');
  const size_t decimals = point == std::string::npos ? 0 : text.size() - point - 1;
  const bool is_negative_zero = text.starts_with('-') && text.find_first_not_of("-0.") == std::string::npos;
  const bool is_plain_number = text.find_first_not_of("-0123456789.") == std::string::npos && !is_negative_zero;
  const bool is_string = declared.default_kind == Default::string;
  switch (type.kind) {
    case Kind::integer:
    case Kind::decimal: return is_plain_number && decimals <= type.scale;
    case Kind::float32: return is_plain_number && type.length == 0 && text.size() <= FLT_DIG;
    case Kind::float64: return is_plain_number && type.length == 0;
    case Kind::date: return is_string && text.find(' ') == std::string::npos;
    case Kind::time:
    case Kind::datetime: return is_string && decimals <= type.scale;
    case Kind::fixed_text:
    case Kind::text:
    case Kind::enumeration:
    case Kind::set: return is_string && (text.empty() || !ascii::is_space(text.back())) && can_hold(type, text);
    default: return false;
  }
}

// What a NOT NULL column without a default holds.
std::string_view implicit_default(const ColumnType& type) {
  switch (type.kind) {
    case Kind::integer:
    case Kind::float32:
    case Kind::float64:
    case Kind::decimal:
    case Kind::year: return "0";
    case Kind::time: return "00:00:00";
    case Kind::date:
    case Kind::datetime: return "0000-00-00";
    case Kind::enumeration: return type.members[0];
    case Kind::bit:
    case Kind::set:
    case Kind::fixed_text:
    case Kind::text: return "";
    default: give_up("adds a column whose value in older rows only the source knows");
  }
}

Value value_in_older_rows(const DeclaredColumn& declared) {
  Column column = declared.column;
  if (!can_hold_members(column.type)) give_up("adds a column whose members its character set may lack");
  if (!column.type.is_binary()) column.type.charset = "utf8mb4";  // As the statement is.
  ColumnBuilder value(column);
  if (declared.default_kind == Default::none || declared.default_kind == Default::null) {
    column.is_nullable ? value.append_null() : value.append_text(implicit_default(column.type));
  } else if (declared.default_kind != Default::computed && is_taken_literally(declared)) {
    value.append_text(declared.default_text);
  } else {
    give_up("adds a column whose value in older rows only the source knows");
  }
  return value.finish().value(0);
}

// Whether members are added after the others, and leave their numbers and the column's width as they are.
bool appends_members(const ColumnType& before, const ColumnType& after) {
  const size_t count = before.members.size();
  return after.members.size() > count && std::ranges::equal(before.members, std::span(after.members).first(count)) &&
         (count > INT8_MAX) == (after.members.size() > INT8_MAX) && std::ranges::count(after.members, "") == 0 &&
         can_hold_members(after);
}

bool keeps_values(const Column& before, const Column& after, bool is_in_key) {
  ColumnType widened = before.type;
  if (!is_in_key && appends_members(before.type, after.type)) widened.members = after.type.members;
  const uint64_t most_growth = after.type.counts_bytes && !widened.counts_bytes ? kLongestCharacter : 1;
  if (widened.kind == Kind::text && after.type.length >= widened.length * most_growth) {
    widened.length = after.type.length;
    widened.counts_bytes = after.type.counts_bytes;
  }
  return widened == after.type && before.is_nullable == after.is_nullable && !before.is_generated &&
         (before.is_auto_increment || !after.is_auto_increment);
}

// As in MySQL, clauses name the columns that the table had before the statement, except after AFTER.
class Alteration {
 public:
  Alteration(const Table& table, const LoggedStatement& statement)
      : before_(table),
        after_(table),
        in_(statement.text, statement.has_backslash_escapes),
        has_other_dialect_(statement.has_other_dialect) {
    if (statement.text.find("/*M!") != std::string::npos) give_up("has a comment that only MariaDB runs");
    for (size_t i = 0; i < table.columns.size(); ++i) slots_.push_back({i, {table.columns[i]}});
  }

  AlteredTable run() {
    if (in_.accept("DROP INDEX")) {
      drop_index();
    } else if (in_.accept("CREATE OR REPLACE")) {
      while (!in_.accept("INDEX")) in_.skip();
      drop_index();
    } else if (!in_.at("CREATE")) {
      in_.expect("ALTER");
      in_.accept("ONLINE");
      in_.expect("TABLE");
      in_.accept("IF EXISTS");
      in_.name();
      if (in_.accept(".")) in_.name();
      for (; !in_.at_end(); in_.accept(",")) read_clause();
    }
    return finish();
  }

 private:
  struct Slot {
    std::optional<size_t> origin;
    DeclaredColumn declared;
    bool is_redefined = false;
  };

  void read_clause() {
    if (in_.accept("ADD")) return read_add();
    if (in_.accept("DROP")) return read_drop();
    if (in_.at_any({"MODIFY", "CHANGE"})) return read_change();
    if (in_.accept("RENAME")) return read_rename();
    if (in_.accept_any({"ALTER COLUMN IF EXISTS", "ALTER COLUMN", "ALTER IF EXISTS", "ALTER"})) {
      adjusted_.push_back(in_.peek().text);
      return in_.skip_item();  // A default or a visibility.
    }
    if (in_.accept("PARTITION BY")) return in_.skip_item();
    if (in_.accept("REORGANIZE PARTITION")) return read_reorganize();
    if (in_.accept_any({"ANALYZE PARTITION", "CHECK PARTITION", "OPTIMIZE PARTITION", "REBUILD PARTITION"})) {
      while (!in_.at_end()) in_.skip();
      return;
    }
    if (in_.accept_any({"FORCE", "NOWAIT", "DEFAULT", "ENABLE KEYS", "DISABLE KEYS", "REMOVE PARTITIONING",
                        "ENGINE = InnoDB", "ENGINE InnoDB"})) {
      return;
    }
    if (const std::optional<std::string> charset = accept_charset(in_)) {
      after_.charset = *charset;
    } else if (in_.accept_any({"ALGORITHM", "LOCK", "COMMENT", "AUTO_INCREMENT", "ROW_FORMAT", "KEY_BLOCK_SIZE", "WAIT",
                               "STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES", "COALESCE PARTITION"})) {
      in_.accept("=");
      in_.skip();
    } else {
      give_up(fmt::format("has {}", quote_excerpt(in_.peek().text)));
    }
  }

  // New ranges must cover the old ones. New lists may leave values out, whose rows are then deleted.
  void read_reorganize() {
    while (!in_.accept("INTO (")) in_.skip();
    in_.accept("PARTITION");
    in_.name();
    if (!in_.at("VALUES LESS THAN")) give_up("reorganizes partitions that are not ranges");
    while (!in_.at_end()) in_.take();
  }

  void read_add() {
    if (in_.at("PARTITION")) return in_.skip_item();
    if (in_.at("SYSTEM VERSIONING")) give_up("adds system versioning");
    in_.accept("COLUMN");
    const bool if_missing = in_.accept("IF NOT EXISTS");
    if (!in_.accept("(")) return add_element(if_missing);
    do {
      add_element(if_missing);
    } while (in_.accept(","));
    in_.expect(")");
  }

  void add_element(bool if_missing) {
    if (at_constraint(in_)) {
      const Constraint added = read_constraint(in_);
      if (added.kind == Constraint::Kind::primary_key) give_up("adds a primary key");
      if (!added.unlogged_changes.empty()) give_up("adds a cascading foreign key");
      return;
    }
    DeclaredColumn added = read_column(in_);
    if (!if_missing || !before_.find_column(added.column.name))
      placed_.push_back({std::nullopt, std::move(added), true});
  }

  void read_drop() {
    if (in_.accept_any({"INDEX", "KEY", "CONSTRAINT"})) return drop_index();
    if (in_.accept_any({"FOREIGN KEY", "CHECK"})) return in_.skip_item();
    if (in_.at_any({"PRIMARY KEY", "PARTITION", "SYSTEM VERSIONING", "PERIOD FOR"})) give_up("drops a key or rows");
    in_.accept("COLUMN");
    const bool if_exists = in_.accept("IF EXISTS");
    const auto dropped = find_slot(in_.name(), if_exists);
    if (dropped != slots_.end()) slots_.erase(dropped);
    in_.accept_any({"RESTRICT", "CASCADE"});
  }

  void drop_index() {
    in_.accept("IF EXISTS");
    if (equals_ignoring_case(in_.name(), before_.key_name)) give_up("drops the key");
  }

  void read_change() {
    const bool renames = in_.at("CHANGE");
    in_.take();
    in_.accept("COLUMN");
    const bool if_exists = in_.accept("IF EXISTS");
    const auto slot = find_slot(renames ? in_.name() : in_.peek().text, if_exists);
    DeclaredColumn declared = read_column(in_);
    if (slot == slots_.end()) return;
    *slot = {slot->origin, std::move(declared), true};
    if (!slot->declared.is_first && slot->declared.after.empty()) return;
    placed_.push_back(std::move(*slot));
    slots_.erase(slot);
  }

  void read_rename() {
    if (in_.accept("COLUMN")) {
      const auto slot = find_slot(in_.name(), false);
      in_.expect("TO");
      slot->declared.column.name = in_.name();
    } else if (in_.accept_any({"INDEX", "KEY"})) {
      const bool is_key = equals_ignoring_case(in_.name(), before_.key_name);
      in_.expect("TO");
      if (const std::string name = in_.name(); is_key) after_.key_name = name;
    } else {
      in_.skip_item();  // The table's new name is for interpret() to read.
    }
  }

  std::vector<Slot>::iterator find_slot(const std::string& old_name, bool if_exists) {
    const auto slot = std::ranges::find(slots_, before_.find_column(old_name), &Slot::origin);
    const bool is_surely_missing = if_exists && is_ascii(old_name);  // MySQL also ignores the case of other letters.
    if (slot == slots_.end() && !is_surely_missing) give_up("names the unknown column " + backquote(old_name));
    return slot;
  }

  void place(Slot slot) {
    if (slot.declared.is_first && before_.columns[0].name == "my_row_id")
      give_up("puts a column first, where MySQL may keep the key that it has generated");
    auto position = slot.declared.is_first ? slots_.begin() : slots_.end();
    if (const std::string& after = slot.declared.after; !after.empty()) {
      position = std::ranges::find_if(
          slots_, [&](const Slot& other) { return equals_ignoring_case(other.declared.column.name, after); });
      if (position == slots_.end()) give_up("names the unknown column " + backquote(after));
      ++position;
    }
    slots_.insert(position, std::move(slot));
  }

  void complete(Slot& slot) const {
    DeclaredColumn& declared = slot.declared;
    Column& column = declared.column;
    inherit_charset(column.type, after_.charset);
    if (slot.origin && before_.is_in_key(*slot.origin) && before_.key_name == "PRIMARY") column.is_nullable = false;
    // Whether a TIMESTAMP is NOT NULL, and its default then, depend on a setting of the session.
    const bool is_vague = column.type.kind == Kind::timestamp && !declared.states_nullability;
    const bool has_later_default = !slot.origin && std::ranges::any_of(adjusted_, [&](const std::string& name) {
      return equals_ignoring_case(name, column.name) || !is_ascii(name);
    });
    if (is_vague || has_later_default || has_other_dialect_ || column.is_generated || declared.is_primary_key ||
        declared.has_unknown_attributes || !declared.unlogged_changes.empty() ||
        (slot.origin ? !keeps_values(before_.columns[*slot.origin], column, before_.is_in_key(*slot.origin))
                     : column.is_auto_increment)) {
      give_up("changes the type or the values of the column " + backquote(column.name));
    }
  }

  AlteredTable finish() {
    for (Slot& slot : placed_) place(std::move(slot));
    AlteredTable altered{after_};
    altered.table.columns.clear();
    for (Slot& slot : slots_) {
      if (slot.is_redefined) complete(slot);
      altered.table.columns.push_back(slot.declared.column);
      altered.origins.push_back({slot.origin, slot.origin ? Value() : value_in_older_rows(slot.declared)});
    }
    for (size_t& position : altered.table.key) {
      const auto slot = std::ranges::find(slots_, position, &Slot::origin);
      if (slot == slots_.end()) give_up("drops a column of the key");
      position = slot - slots_.begin();
    }
    return altered;
  }

  const Table& before_;
  Table after_;
  Tokens in_;
  const bool has_other_dialect_;
  std::vector<std::string> adjusted_;  // The columns of ALTER COLUMN, which may be new ones.
  std::vector<Slot> slots_;
  std::vector<Slot> placed_;  // New and moved columns, which take their places last.
};

}  // namespace

AlteredTable alter_table(const Table& table, const LoggedStatement& statement) {
  return Alteration(table, statement).run();
}

}  // namespace varve::mysql
