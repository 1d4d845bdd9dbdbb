// LineAsString: each line is the value of one String column, as it stands.
#include <algorithm>

#include "formats/input/text_reader.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

class LineReader final : public TextReader {
 public:
  explicit LineReader(const ReadRequest& request) : TextReader(request, {}) {
    if (request.columns.size() == 1 && request.columns[0].type.id() == TypeId::string) return;
    throw Error(ErrorCode::BAD_ARGUMENTS, "LineAsString fills one String column. Name it, as in INSERT INTO t (line)");
  }

 private:
  size_t whole_rows_size(std::string_view text) const override { return text.rfind('\n') + 1; }  // npos + 1 is 0.

  void parse_rows(std::string_view text, RowCollector& rows) const override {
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      rows.begin_row(text.begin());
      rows.add_text(0, line);
      rows.end_row();
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
  }
};

std::unique_ptr<FormatWriter> make_writer(const WriteRequest& request) {
  return make_line_writer(request, {.options = output_options(TextStyle::raw, request.settings), .separator = "\t"},
                          HeaderRows::none);
}

}  // namespace

void register_line_as_string(FormatRegistry& registry) {
  registry.add({.name = "LineAsString",
                .content_type = kPlainText,
                .make_writer = make_writer,
                .make_reader = [](const ReadRequest& request) { return std::make_unique<LineReader>(request); },
                .infer_columns = [](std::string_view, const Settings&) { return Columns{{"line", TypeId::string}}; }});
}

}  // namespace varve
