#include "server/watch/query_log_row.h"

#include <algorithm>
#include <ranges>

namespace varve {
namespace {

using Row = QueryLogRow;

// In their stored order.
constexpr uint64_t Row::* kNumbers[] = {
    &Row::start_microseconds, &Row::elapsed_microseconds, &Row::read_rows,    &Row::read_bytes,  &Row::written_rows,
    &Row::written_bytes,      &Row::result_rows,          &Row::result_bytes, &Row::peak_memory, &Row::error_code};
constexpr std::string Row::* kTexts[] = {
    &Row::query_id, &Row::user, &Row::address, &Row::http_method,   &Row::user_agent,
    &Row::database, &Row::sql,  &Row::kind,    &Row::error_message, &Row::initial_query_id};

void write_text(std::string_view text, ByteWriter& out) { out.string(text.substr(0, Row::kMaxTextBytes)); }

template <typename Pairs>
void write_pairs(const Pairs& pairs, size_t count, ByteWriter& out) {
  out.varint(count);
  for (const auto& [first, second] : pairs | std::views::take(count)) {
    write_text(first, out);
    write_text(second, out);
  }
}

template <typename Pairs>
void read_pairs(ByteReader& in, Pairs& pairs) {
  pairs.clear();
  for (size_t count = in.count(); count > 0; --count) {
    std::string first(in.string());
    pairs.insert(pairs.end(), {std::move(first), std::string(in.string())});
  }
}

}  // namespace

void QueryLogRow::write(ByteWriter& out) const {
  out.fixed(type);
  for (const auto number : kNumbers) out.varint(this->*number);
  for (const auto text : kTexts) write_text(this->*text, out);
  write_pairs(settings, settings.size(), out);
  write_pairs(tables, std::min(tables.size(), kMaxTables), out);
}

void QueryLogRow::read(ByteReader& in) {
  type = in.fixed<Type>();
  for (const auto number : kNumbers) this->*number = in.varint();
  for (const auto text : kTexts) this->*text = in.string();
  read_pairs(in, settings);
  read_pairs(in, tables);
}

}  // namespace varve
