// Input that is one JSON document, as a stream of its rows.
#include <algorithm>

#include "core/text/escape.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"
#include "formats/input/adapted_input.h"
#include "formats/input/encoding.h"
#include "formats/json/readers.h"
#include "formats/json/scan.h"

namespace varve::json {
namespace {

constexpr size_t kMaxHeadBytes = size_t{1} << 20;

[[noreturn]] void refuse(std::string_view expected, std::string_view found) {
  throw Error(ErrorCode::CANNOT_PARSE_INPUT_ASSERTION_FAILED,
              "Expected {}, but found {}. Check that the document is complete and the format is right", expected,
              found.empty() ? "its end" : quote_excerpt(found));
}

std::string_view without_mark(const Buffer& bytes) {
  return bytes.view().substr(bytes.view().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

// What a document says before its "data".
struct Head {
  struct Entry {
    std::string_view name;  // Both with their quotes.
    std::string_view type;
  };
  std::vector<Entry> meta;
  std::string_view rest;  // After the bracket that opens the data.
};

bool take_meta_entry(std::string_view& text, Head::Entry& entry) {
  if (!take(text, '{')) return false;
  do {
    const std::optional<std::string_view> key = take_key(text);
    const std::optional<std::string_view> value = key ? take_value(text) : std::nullopt;
    if (!value) return false;
    if (key == R"("name")") entry.name = *value;
    if (key == R"("type")") entry.type = *value;
  } while (take(text, ','));
  return take(text, '}') && entry.name.starts_with('"') && entry.type.starts_with('"');
}

// Nothing unless `text` starts as a document whose data opens with `bracket`.
std::optional<Head> read_head(std::string_view text, char bracket) {
  Head head;
  std::optional<std::string_view> key = take(text, '{') ? take_key(text) : std::nullopt;
  if (key == R"("meta")") {
    if (!take(text, '[')) return std::nullopt;
    do {
      if (!take_meta_entry(text, head.meta.emplace_back())) return std::nullopt;
    } while (take(text, ','));
    key = take(text, ']') && take(text, ',') ? take_key(text) : std::nullopt;
  }
  if (key != R"("data")" || !take(text, bracket)) return std::nullopt;
  head.rest = text;
  return head;
}

std::string unquote(std::string_view quoted) {
  std::string text;
  if (!append_json_unescaped(quoted.substr(1, quoted.size() - 2), text)) refuse("a string", quoted);
  return text;
}

// A stream that some other format reads.
struct Rows {
  std::string format;
  std::unique_ptr<InputStream> input;
  std::vector<Head::Entry> meta;  // Lives as long as `input`.
};

// A sample may end anywhere.
enum class Extent { whole, sample };

// Passes on the members of one array or object, and puts spaces in place of their keys and of all that follows them.
class MembersInput final : public InputStream {
 public:
  struct Start {
    Buffer bytes;           // Taken from the stream.
    std::string_view rest;  // The part of them after the opening bracket.
    std::string header;     // To give first.
    size_t depth = 1;       // Brackets that are open. With 0, everything is passed on.
    bool has_keys = false;
  };

  MembersInput(Start start, InputStream& input, Extent extent)
      : start_(std::move(start)), text_(start_.rest, &input), extent_(extent) {
    if (start_.depth == 0) return;
    start_.header.append(std::count(start_.bytes.view().begin(), start_.rest.begin(), '\n'), '\n');
    header_ = start_.header;
  }

  size_t read(char* into, size_t capacity) override {
    if (const size_t bytes = header_.copy(into, capacity)) {
      header_.remove_prefix(bytes);
      return bytes;
    }
    const size_t bytes = text_.read(into, capacity);
    if (start_.depth == 0) return bytes;
    if (bytes == 0 && depth_ > 0 && extent_ == Extent::whole) refuse("a closing bracket", {});
    for (size_t i = 0; i < bytes; ++i) {
      if (depth_ == 0 && !trim({into + i, 1}).empty()) refuse("the end of the document", {into + i, bytes - i});
      if (!is_in_row(into[i]) && into[i] != '\n') into[i] = ' ';
    }
    return bytes;
  }

 private:
  bool is_in_row(char byte) {
    if (is_in_string_) {
      is_in_string_ = is_escaped_ || byte != '"';
      is_escaped_ = !is_escaped_ && byte == '\\';
      return !has_ended_ && !is_in_key_;
    }
    const bool is_between_rows = depth_ == start_.depth;
    const bool was_in_key = is_in_key_;
    is_in_string_ = byte == '"';
    depth_ += byte == '{' || byte == '[';
    depth_ -= byte == '}' || byte == ']';
    has_ended_ |= depth_ < start_.depth;
    if (is_between_rows && byte == ',') is_in_key_ = start_.has_keys;
    if (byte == ':' || depth_ > start_.depth) is_in_key_ = false;
    return !has_ended_ && !(was_in_key && depth_ == start_.depth);
  }

  Start start_;
  MemoryInput text_;
  const Extent extent_;
  std::string_view header_;
  size_t depth_ = start_.depth;
  bool is_in_key_ = start_.has_keys;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
  bool has_ended_ = false;
};

Rows open_document(RowStyle style, InputStream& input, Extent extent) {
  Rows rows{.format = "JSON" + style.infix() + "EachRow"};
  MembersInput::Start start{.bytes = read_up_to(input, kMaxHeadBytes), .depth = 0};
  start.rest = without_mark(start.bytes);
  if (const std::optional<Head> head = read_head(start.rest, '[')) {
    rows.meta = head->meta;
    start.rest = head->rest;
    start.depth = 2;
  }
  if (style.is_compact && !rows.meta.empty()) {
    rows.format += "WithNames";
    for (const Head::Entry& entry : rows.meta) start.header.append(start.header.empty() ? "[" : ",").append(entry.name);
    start.header += ']';
  }
  rows.input = std::make_unique<MembersInput>(std::move(start), input, extent);
  return rows;
}

Rows open_keyed(InputStream& input, Extent extent) {
  MembersInput::Start start{.bytes = read_up_to(input, kMaxHeadBytes), .has_keys = true};
  start.rest = without_mark(start.bytes);
  if (!take(start.rest, '{')) refuse("an object with a member for each row", start.rest);
  return {"JSONEachRow", std::make_unique<MembersInput>(std::move(start), input, extent)};
}

// Gives a row from the next value of every column. It holds the whole document.
class TransposedInput final : public InputStream {
 public:
  // `text` lies in `bytes`, after the bracket that opens the columns. Moves it past the bracket that closes them.
  TransposedInput(Buffer bytes, std::string_view& text, bool has_keys) : bytes_(std::move(bytes)), has_keys_(has_keys) {
    const char closing = has_keys ? '}' : ']';
    if (take(text, closing)) return;
    do {
      const std::string_view start = text;
      const std::optional<std::string_view> key = has_keys ? take_key(text) : "";
      std::optional<std::string_view> values = key ? take_value(text) : std::nullopt;
      if (!values || !values->ends_with(']') || !take(*values, '[')) refuse("an array for each column", start);
      columns_.push_back({*key, *values});
    } while (take(text, ','));
    if (!take(text, closing)) refuse("a closing bracket", text);
  }

  size_t read(char* into, size_t capacity) override {
    if (unread_.empty() && !columns_.empty()) make_row();
    const size_t bytes = unread_.copy(into, capacity);
    unread_.remove_prefix(bytes);
    return bytes;
  }

 private:
  struct ColumnText {
    std::string_view key;
    std::string_view rest;
  };

  void make_row() {
    if (std::ranges::all_of(columns_, [](const ColumnText& column) { return trim(column.rest) == "]"; })) return;
    row_ = has_keys_ ? "{" : "[";
    for (ColumnText& column : columns_) {
      const std::optional<std::string_view> value = take_value(column.rest);
      if (!value) refuse("as many values in every column", column.rest);
      take(column.rest, ',');
      row_.append(column.key).append(has_keys_ ? ":" : "").append(*value).append(",");
    }
    row_.back() = has_keys_ ? '}' : ']';
    unread_ = row_ += '\n';
  }

  const Buffer bytes_;
  const bool has_keys_;
  std::vector<ColumnText> columns_;
  std::string row_;
  std::string_view unread_;
};

Rows open_columns(InputStream& input, Extent) {
  const Buffer bytes = read_up_to(input, SIZE_MAX);
  const std::optional<Head> head = read_head(without_mark(bytes), '{');
  std::string_view text = head ? head->rest : without_mark(bytes);
  const bool has_keys = head || take(text, '{');
  if (!has_keys && !take(text, '[')) refuse("an object or an array of columns", text);
  Rows rows{has_keys ? "JSONEachRow" : "JSONCompactEachRow", std::make_unique<TransposedInput>(bytes, text, has_keys)};
  if (head) {
    rows.meta = head->meta;
    while (take(text, ',') && take_key(text) && take_value(text)) continue;
    if (!take(text, '}')) refuse("a closing bracket", text);
  }
  if (!trim(text).empty()) refuse("the end of the document", text);
  return rows;
}

Format input_through(const std::function<Rows(InputStream&, Extent)>& open) {
  const auto make_reader = [=](const ReadRequest& request) {
    Rows rows = open(request.input, Extent::whole);
    return read_adapted(find_format(rows.format), request, std::move(rows.input));
  };
  const auto infer_columns = [=](std::string_view text, const Settings& settings) {
    MemoryInput input(text);
    const Rows rows = open(input, Extent::sample);
    Columns columns;
    for (const auto& [name, type] : rows.meta) columns.push_back({unquote(name), parse_type(unquote(type))});
    if (!columns.empty()) return columns;
    return find_format(rows.format).infer_columns(read_up_to(*rows.input, kInferredBytes).view(), settings);
  };
  return {.content_type = kDocumentType, .make_reader = make_reader, .infer_columns = infer_columns};
}

}  // namespace

Format document_input(RowStyle style) {
  return input_through([=](InputStream& input, Extent extent) { return open_document(style, input, extent); });
}

Format keyed_input() { return input_through(open_keyed); }
Format columns_input() { return input_through(open_columns); }

}  // namespace varve::json
