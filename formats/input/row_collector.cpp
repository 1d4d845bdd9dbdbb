#include "formats/input/row_collector.h"

#include <algorithm>

#include "config/settings.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/input/decimal_comma.h"

namespace varve {

TargetColumns make_target_columns(const ReadRequest& request, TextRules rules) {
  TargetColumns columns;
  for (size_t i = 0; i < request.columns.size(); ++i) {
    columns.push_back({.name = request.columns[i].name,
                       .parser = TextParser(request.columns[i].type, rules),
                       .has_default = !request.has_default.empty() && request.has_default[i],
                       .is_unused = !request.is_unused.empty() && request.is_unused[i]});
  }
  return columns;
}

Vector unused_vector(size_t rows) { return Vector::constant(Type::null(), Value(), rows); }

Error null_refused(const Type& type) {
  return {ErrorCode::TYPE_MISMATCH,
          "{} cannot hold NULL. Make the column Nullable, or set input_format_null_as_default = 1", type.name()};
}

RowCollector::RowCollector(const TargetColumns& columns, const Settings& settings, const Buffer& block,
                           size_t expected_rows)
    : columns_(columns), settings_(settings), block_(block), row_position_(block.data()), row_end_(block.data()) {
  make_slots(expected_rows);
}

RowCollector::Reading RowCollector::reading_of(const TargetColumn& column) const {
  if (column.is_unused) return Reading::skipped;
  if (column.type().id() == TypeId::string) return Reading::as_it_is;
  return settings_.input_format_decimal_comma && column.type().is_number() ? Reading::with_comma : Reading::parsed;
}

void RowCollector::make_slots(size_t expected_rows) {
  slots_.reserve(columns_.size());
  for (const TargetColumn& column : columns_) {
    Slot& slot = slots_.emplace_back(
        Slot{reading_of(column), &column.parser, VectorBuilder(column.type(), column.is_unused ? 0 : expected_rows)});
    if (slot.reading != Reading::as_it_is) continue;
    slot.values.keep_alive(block_.owner());
    slot.values.keep_alive(arena_);
  }
}

void RowCollector::discard_rows() {
  slots_.clear();
  make_slots(0);
  rows_ = 0;
  failed_column_ = nullptr;
}

bool RowCollector::is_block_utf8() {
  if (!is_block_utf8_) is_block_utf8_ = is_valid_utf8(block_.view());
  return *is_block_utf8_;
}

void RowCollector::add_with_decimal_comma(size_t column, std::string_view text) {
  Slot& slot = slots_[column];
  const std::optional<std::string> plain = with_decimal_point(text);
  if (plain) return check(column, *plain, slot.parser->parse(*plain, slot.values));
  fail(column, Error(ErrorCode::CANNOT_PARSE_TEXT,
                     "In {}, a point or a space is not between thousands. Write a decimal comma, or set "
                     "input_format_decimal_comma = 0",
                     quote_excerpt(text)));
}

void RowCollector::refuse_text(size_t column, std::string_view text, ParseStatus status) {
  constexpr std::string_view kNullWords[] = {"NULL", "NA", "N/A", "#N/A", "NaN", "NaT", "None"};
  const Error error = slots_[column].parser->error(text, status);
  const auto is_text = [&](std::string_view word) { return equals_ignoring_case(word, text); };
  if (null_setting_.empty() || std::ranges::none_of(kNullWords, is_text)) fail(column, error);
  fail(column, Error(error.code(), "{}. If it stands for NULL, set {} = {}", error.message(), null_setting_,
                     quote_string(text)));
}

void RowCollector::add_null(size_t column) {
  const Type& type = columns_[column].type();
  if (type.is_nullable()) return slots_[column].values.append_null();
  if (!settings_.input_format_null_as_default) fail(column, null_refused(type));
  omit(column);
}

void RowCollector::omit(size_t column) {
  slots_[column].values.append_default();
  if (columns_[column].has_default) slots_[column].omitted_rows.push_back(rows_);
}

void RowCollector::fail(size_t column, const Error& error) {
  failed_column_ = &columns_[column];
  throw error;
}

InputChunk RowCollector::finish() {
  InputChunk result{.chunk = {.rows = rows_}};
  for (Slot& slot : slots_) {
    const bool is_unused = slot.reading == Reading::skipped;
    VARVE_ASSERT(is_unused || slot.values.size() == rows_);
    result.chunk.columns.push_back(is_unused ? unused_vector(rows_) : slot.values.finish());
    const Buffer& mask = result.omitted.emplace_back(slot.omitted_rows.empty() ? Buffer() : Buffer::zeroed(rows_));
    for (const uint32_t row : slot.omitted_rows) mask.data()[row] = 1;
  }
  return result;
}

}  // namespace varve
