// The JSON formats that are a sequence of rows with little around them.
#include "config/settings.h"
#include "formats/json/readers.h"
#include "formats/json/scan.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

using json::RowStyle;

// What stands around the rows.
enum class Frame : uint8_t {
  lines,
  indented,  // A line for each value.
  array,
  keyed,   // One object, with the members row_1, row_2 and so on.
  events,  // An object for each row, and others for the columns, the totals and the progress.
};

class JsonRowWriter final : public RowWriter {
 public:
  JsonRowWriter(const WriteRequest& request, RowStyle style, Frame frame)
      : RowWriter(request, output_options(TextStyle::json, request.settings), style.as_strings),
        is_compact_(style.is_compact),
        frame_(frame) {
    const bool is_indented = frame == Frame::indented;
    for (const Column& column : columns_) {
      keys_.push_back(fmt::format("{}{}{}:{}", keys_.empty() ? "" : ",", is_indented ? "\n    " : "",
                                  quote(column.name), is_indented ? " " : ""));
    }
  }

 private:
  std::string quote(std::string_view text) const {
    std::string quoted;
    write_string(text, options_, quoted);
    return quoted;
  }

  void write_prefix() override {
    if (frame_ == Frame::array) out_ += "[\n";
    if (frame_ == Frame::keyed) out_ += "{\n";
    if (frame_ != Frame::events) return;
    out_ += R"({"meta":[)";
    for (const Column& column : columns_) {
      if (&column != &columns_.front()) out_ += ',';
      out_ += fmt::format(R"({{"name":{},"type":{}}})", quote(column.name), quote(column.type.name()));
    }
    out_ += "]}\n";
  }

  void write_row(const Chunk& chunk, size_t row) override {
    if (frame_ == Frame::events) return write_event("row", chunk, row);
    const bool is_one_value = frame_ == Frame::array || frame_ == Frame::keyed;
    if (is_one_value && rows_written() > 0) out_ += ",\n";
    if (frame_ == Frame::keyed) out_ += fmt::format("\t\"row_{}\": ", rows_written() + 1);
    write_record(chunk, row);
    if (!is_one_value) out_ += '\n';
  }

  void write_suffix(const ResultSummary& summary) override {
    if (frame_ == Frame::array) out_ += "\n]\n";
    if (frame_ == Frame::keyed) out_ += "\n}\n";
    if (frame_ != Frame::events) return;
    if (summary.totals) write_event("totals", *summary.totals, 0);
    out_ += fmt::format(R"({{"progress":{{"read_rows":"{}","read_bytes":"{}","elapsed_ns":"{:.0f}"}}}})"
                        "\n",
                        summary.rows_read, summary.bytes_read, summary.elapsed_seconds * 1e9);
    if (summary.rows_before_limit) {
      out_ += fmt::format("{{\"rows_before_limit_at_least\":{}}}\n", *summary.rows_before_limit);
    }
  }

  void write_event(std::string_view name, const Chunk& chunk, size_t row) {
    out_.append("{\"").append(name).append("\":");
    write_record(chunk, row);
    out_ += "}\n";
  }

  void write_record(const Chunk& chunk, size_t row) {
    if (is_compact_) {
      out_ += '[';
      write_values(chunk, row, ", ");
      out_ += ']';
      return;
    }
    out_ += '{';
    for (size_t i = 0; i < keys_.size(); ++i) {
      out_ += keys_[i];
      write_value(chunk.columns[i], row, out_);
    }
    out_ += frame_ == Frame::indented ? "\n}" : "}";
  }

  const bool is_compact_;
  const Frame frame_;
  std::vector<std::string> keys_;
};

Format with_writer(Format format, std::string name, RowStyle style, Frame frame) {
  format.name = std::move(name);
  format.make_writer = [=](const WriteRequest& request) {
    const bool wants_array = frame == Frame::lines && request.settings.output_format_json_array_of_rows;
    return std::make_unique<JsonRowWriter>(request, style, wants_array ? Frame::array : frame);
  };
  return format;
}

}  // namespace

void register_json_rows(FormatRegistry& registry) {
  registry.add(with_writer(json::object_input(false), "JSONEachRow", {}, Frame::lines),
               {"NDJSON", "JSONLines", "JSONL"});
  registry.add(with_writer(json::object_input(true), "JSONStringsEachRow", {.as_strings = true}, Frame::lines));
  registry.add(with_writer(json::object_input(false), "PrettyJSONEachRow", {}, Frame::indented),
               {"PrettyNDJSON", "PrettyJSONLines"});
  registry.add(with_writer(json::keyed_input(), "JSONObjectEachRow", {}, Frame::keyed));
  for (const RowStyle style : json::kRowStyles) {
    const std::string name = "JSON" + style.infix() + "EachRowWithProgress";
    registry.add(with_writer({.content_type = json::kDocumentType}, name, style, Frame::events));
  }
  Format texts = json::object_text_input();
  texts.name = "JSONAsString";
  registry.add(std::move(texts));
}

}  // namespace varve
