// JSON and its kin, which are one document with the columns, the rows and statistics; and the JSONColumns formats.
#include "config/settings.h"
#include "core/memory/budget.h"
#include "core/text/utf8.h"
#include "core/text/write_scalar.h"
#include "formats/json/readers.h"
#include "formats/json/scan.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

class DocumentWriter : public RowWriter {
 public:
  DocumentWriter(const WriteRequest& request, json::RowStyle style)
      : RowWriter(request, output_options(TextStyle::json, request.settings), style.as_strings),
        is_compact_(style.is_compact) {
    for (const Column& column : columns_) keys_.push_back(quote(column.name));
  }

 protected:
  std::string quote(std::string_view text) const {
    std::string valid;
    append_valid_utf8(text, valid);
    std::string quoted;
    write_string(valid, options_, quoted);
    return quoted;
  }

  void write_head() {
    out_ += "{\n\t\"meta\":\n\t[\n";
    for (size_t i = 0; i < columns_.size(); ++i) {
      out_ += fmt::format("\t\t{{\n\t\t\t\"name\": {},\n\t\t\t\"type\": {}\n\t\t}}{}\n", keys_[i],
                          quote(columns_[i].type.name()), i + 1 < columns_.size() ? "," : "");
    }
    out_ += "\t],\n\n\t\"data\":\n";
  }

  void write_prefix() override {
    write_head();
    out_ += "\t[\n";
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
        write_value(chunk.columns[i], row, out_);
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
    write_tail(summary);
  }

  void write_tail(const ResultSummary& summary) {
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

// Holds the text of the whole result, because the first column ends only with the last row.
class ColumnsWriter final : public DocumentWriter {
 public:
  ColumnsWriter(const WriteRequest& request, bool is_compact, bool is_document)
      : DocumentWriter(request, {.is_compact = is_compact}), is_document_(is_document), texts_(columns_.size()) {}

 private:
  void write_prefix() override {}

  void write_row(const Chunk& chunk, size_t row) override {
    for (size_t i = 0; i < texts_.size(); ++i) {
      const size_t capacity = texts_[i].capacity();
      if (rows_written() > 0) texts_[i] += ", ";
      write_value(chunk.columns[i], row, texts_[i]);
      if (texts_[i].capacity() > capacity) held_.grow(texts_[i].capacity() - capacity);
    }
  }

  void write_suffix(const ResultSummary& summary) override {
    const std::string_view indent = is_document_ ? "\t" : "";
    if (is_document_) write_head();
    out_.append(indent).append(is_compact_ ? "[" : "{");
    for (size_t i = 0; i < texts_.size(); ++i) {
      out_ += fmt::format("{}\n{}\t{}[", i == 0 ? "" : ",", indent, is_compact_ ? "" : keys_[i] + ": ");
      append_valid_utf8(texts_[i], out_);
      out_ += ']';
      send();
    }
    out_.append("\n").append(indent).append(is_compact_ ? "]" : "}");
    is_document_ ? write_tail(summary) : out_.push_back('\n');
  }

  const bool is_document_;
  std::vector<std::string> texts_;
  Reservation held_;
};

void add_columns_format(FormatRegistry& registry, std::string name, bool is_compact, bool is_document) {
  Format format = json::columns_input();
  format.name = std::move(name);
  format.make_writer = [=](const WriteRequest& request) {
    return std::make_unique<ColumnsWriter>(request, is_compact, is_document);
  };
  registry.add(std::move(format));
}

}  // namespace

void register_json_documents(FormatRegistry& registry) {
  for (const json::RowStyle style : json::kRowStyles) {
    Format format = json::document_input(style);
    format.name = "JSON" + style.infix();
    format.make_writer = [=](const WriteRequest& request) { return std::make_unique<DocumentWriter>(request, style); };
    registry.add(std::move(format));
  }
  add_columns_format(registry, "JSONColumns", /*is_compact=*/false, /*is_document=*/false);
  add_columns_format(registry, "JSONCompactColumns", /*is_compact=*/true, /*is_document=*/false);
  add_columns_format(registry, "JSONColumnsWithMetadata", /*is_compact=*/false, /*is_document=*/true);
}

}  // namespace varve
