// JSON and JSONCompact: one document with the columns, the rows and statistics.
#include "config/settings.h"
#include "core/error.h"
#include "core/text/utf8.h"
#include "core/text/write_scalar.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

constexpr const char* kContentType = "application/json; charset=UTF-8";

class JsonWriter final : public RowWriter {
 public:
  JsonWriter(const WriteRequest& request, bool is_compact)
      : RowWriter(request, output_options(TextStyle::json, request.settings)), is_compact_(is_compact) {
    for (const Column& column : columns_) keys_.push_back(quote(column.name));
  }

 private:
  std::string quote(std::string_view text) const {
    std::string valid;
    append_valid_utf8(text, valid);
    std::string quoted;
    write_string(valid, options_, quoted);
    return quoted;
  }

  void write_prefix() override {
    out_ += "{\n\t\"meta\":\n\t[\n";
    for (size_t i = 0; i < columns_.size(); ++i) {
      out_ += fmt::format("\t\t{{\n\t\t\t\"name\": {},\n\t\t\t\"type\": {}\n\t\t}}{}\n", keys_[i],
                          quote(columns_[i].type.name()), i + 1 < columns_.size() ? "," : "");
    }
    out_ += "\t],\n\n\t\"data\":\n\t[\n";
  }

  void write_row(const Chunk& chunk, size_t row) override {
    out_ += rows_written() == 0 ? "\t\t" : ",\n\t\t";
    write_record(chunk, row, "\t\t");
  }

  void write_record(const Chunk& chunk, size_t row, std::string_view indent) {
    const size_t start = out_.size();
    if (is_compact_) {
      out_ += '[';
      write_values(chunk, row, ", ");
      out_ += ']';
    } else {
      for (size_t i = 0; i < keys_.size(); ++i) {
        out_.append(i == 0 ? "{\n" : ",\n").append(indent).append("\t").append(keys_[i]).append(": ");
        write_text(chunk.columns[i], row, options_, out_);
      }
      out_.append("\n").append(indent).append("}");
    }
    // One stray byte in a String would make the whole document unreadable.
    if (is_valid_utf8(std::string_view(out_).substr(start))) return;
    const std::string record = out_.substr(start);
    out_.resize(start);
    append_valid_utf8(record, out_);
  }

  void write_suffix(const ResultSummary& summary) override {
    out_ += "\n\t]";
    if (summary.totals) {
      out_ += is_compact_ ? ",\n\n\t\"totals\": " : ",\n\n\t\"totals\":\n\t";
      write_record(*summary.totals, 0, "\t");
    }
    out_ += fmt::format(",\n\n\t\"rows\": {}", rows_written());
    if (summary.rows_before_limit) {
      out_ += fmt::format(",\n\n\t\"rows_before_limit_at_least\": {}", *summary.rows_before_limit);
    }
    if (settings_.output_format_write_statistics) {
      out_ += ",\n\n\t\"statistics\":\n\t{\n\t\t\"elapsed\": ";
      append_float(summary.elapsed_seconds, out_);
      out_ +=
          fmt::format(",\n\t\t\"rows_read\": {},\n\t\t\"bytes_read\": {}\n\t}}", summary.rows_read, summary.bytes_read);
    }
    out_ += "\n}\n";
  }

  const bool is_compact_;
  std::vector<std::string> keys_;
};

}  // namespace

void register_json(FormatRegistry& registry) {
  for (const bool is_compact : {false, true}) {
    registry.add({is_compact ? "JSONCompact" : "JSON", kContentType,
                  [=](const WriteRequest& request) { return std::make_unique<JsonWriter>(request, is_compact); }});
  }
}

}  // namespace varve
