// Formats for people: the Pretty tables, Markdown, and Vertical, which has a line for each value.
#include <algorithm>

#include "config/settings.h"
#include "core/error.h"
#include "core/text/display_width.h"
#include "core/text/printable.h"
#include "formats/output/row_writer.h"
#include "formats/registry.h"

namespace varve {
namespace {

WriteOptions display_options(const Settings& settings) {
  WriteOptions options = output_options(TextStyle::raw, settings);
  options.null_text = "ᴺᵁᴸᴸ";
  return options;
}

bool aligns_right(const Type& type) {
  return (type.is_number() && type.id() != TypeId::boolean) || type.is_temporal() || type.id() == TypeId::interval;
}

std::string repeat(std::string_view piece, size_t count) {
  std::string repeated;
  while (count-- > 0) repeated += piece;
  return repeated;
}

// The characters of one line of a table.
struct Rule {
  std::string_view left, filler, joint, right;
};
constexpr Rule kValues{"│ ", " ", " │ ", " │"};
constexpr Rule kTop{"┌─", "─", "─┬─", "─┐"};
constexpr Rule kBetween{"├─", "─", "─┼─", "─┤"};
constexpr Rule kBottom{"└─", "─", "─┴─", "─┘"};
constexpr Rule kAboveNames{"┏━", "━", "━┳━", "━┓"};
constexpr Rule kNames{"┃ ", " ", " ┃ ", " ┃"};
constexpr Rule kBelowNames{"┡━", "━", "━╇━", "━┩"};
constexpr Rule kSpaces{" ", " ", "   ", " "};

enum class Grid : uint8_t { full, compact, none };

// Holds the rows back, because a column is as wide as its widest value.
class PrettyWriter final : public RowWriter {
 public:
  PrettyWriter(const WriteRequest& request, Grid grid)
      : RowWriter(request, display_options(request.settings)), grid_(grid) {
    for (const Column& column : columns_) names_.push_back(printable(column.name));
  }

 private:
  using Cells = std::vector<std::string>;

  static constexpr size_t kRowsPerTable = 10'000;
  static constexpr size_t kBytesPerTable = size_t{16} << 20;
  static constexpr size_t kMostPadding = 250;  // One long value does not stretch all the others.

  void write_row(const Chunk& chunk, size_t row) override {
    if (rows_written() >= settings_.output_format_pretty_max_rows) return;
    hold(chunk, row);
    if (held_.size() == kRowsPerTable || held_bytes_ >= kBytesPerTable) write_table();
  }

  void write_suffix(const ResultSummary& summary) override {
    write_table();
    if (rows_shown_ < rows_written()) out_ += fmt::format("Showed {} out of {} rows.\n", rows_shown_, rows_written());
    if (!summary.totals) return;
    out_ += "\nTotals:\n";
    rows_shown_ = 0;
    hold(*summary.totals, 0);
    write_table();
  }

  void hold(const Chunk& chunk, size_t row) {
    Cells& cells = held_.emplace_back();
    for (const Vector& values : chunk.columns) {
      std::string text;
      write_text(values, row, options_, text);
      held_bytes_ += cells.emplace_back(printable(text)).size();
    }
  }

  void write_table() {
    if (held_.empty()) return;
    widths_.clear();
    for (size_t i = 0; i < names_.size(); ++i) {
      size_t& width = widths_.emplace_back(display_width(names_[i]));
      for (const Cells& cells : held_) width = std::max(width, std::min(display_width(cells[i]), kMostPadding));
    }
    margin_ = fmt::format("{}. ", rows_shown_ + held_.size()).size();
    const Cells none(names_.size());
    if (grid_ == Grid::none) {
      write_line(kSpaces, names_);
      out_ += '\n';
    } else if (grid_ == Grid::compact) {
      write_line(kTop, names_);
    } else {
      write_line(kAboveNames, none);
      write_line(kNames, names_);
      write_line(kBelowNames, none);
    }
    for (const Cells& cells : held_) {
      if (grid_ == Grid::full && &cells != &held_.front()) write_line(kBetween, none);
      write_line(grid_ == Grid::none ? kSpaces : kValues, cells, fmt::format("{}. ", ++rows_shown_));
    }
    if (grid_ != Grid::none) write_line(kBottom, none);
    held_.clear();
    held_bytes_ = 0;
  }

  void write_line(const Rule& rule, const Cells& cells, std::string_view label = {}) {
    out_.append(margin_ - label.size(), ' ').append(label).append(rule.left);
    for (size_t i = 0; i < cells.size(); ++i) {
      if (i > 0) out_ += rule.joint;
      const std::string padding = repeat(rule.filler, widths_[i] - std::min(widths_[i], display_width(cells[i])));
      out_ += aligns_right(columns_[i].type) ? padding + cells[i] : cells[i] + padding;
    }
    out_.append(rule.right).append("\n");
  }

  const Grid grid_;
  Cells names_;
  std::vector<Cells> held_;
  size_t held_bytes_ = 0;
  size_t rows_shown_ = 0;
  std::vector<size_t> widths_;
  size_t margin_ = 0;  // For row numbers.
};

class VerticalWriter final : public RowWriter {
 public:
  explicit VerticalWriter(const WriteRequest& request) : RowWriter(request, display_options(request.settings)) {
    size_t widest = 0;
    for (const Column& column : columns_) widest = std::max(widest, display_width(column.name));
    for (const Column& column : columns_) {
      labels_.push_back(column.name + ": " + std::string(widest - display_width(column.name), ' '));
    }
  }

 private:
  void write_row(const Chunk& chunk, size_t row) override {
    if (rows_written() >= settings_.output_format_pretty_max_rows) return;
    if (rows_written() > 0) out_ += '\n';
    write_record(fmt::format("Row {}:", rows_written() + 1), chunk, row);
  }

  void write_suffix(const ResultSummary& summary) override {
    const uint64_t most = settings_.output_format_pretty_max_rows;
    if (rows_written() > most) out_ += fmt::format("\nShowed first {}.\n", most);
    if (!summary.totals) return;
    out_ += "\n\n";
    write_record("Totals:", *summary.totals, 0);
  }

  void write_record(const std::string& title, const Chunk& chunk, size_t row) {
    out_ += title + "\n" + repeat("─", title.size()) + "\n";
    for (size_t i = 0; i < labels_.size(); ++i) {
      out_ += labels_[i];
      write_text(chunk.columns[i], row, options_, out_);
      out_ += '\n';
    }
  }

  std::vector<std::string> labels_;
};

class MarkdownWriter final : public RowWriter {
 public:
  explicit MarkdownWriter(const WriteRequest& request)
      : RowWriter(request, output_options(TextStyle::escaped, request.settings)) {}

 private:
  void write_prefix() override {
    for (const Column& column : columns_) out_ += "| " + printable(column.name) + " ";
    out_ += "|\n";
    for (const Column& column : columns_) out_ += aligns_right(column.type) ? "|-:" : "|:-";
    out_ += "|\n";
  }

  void write_row(const Chunk& chunk, size_t row) override {
    out_ += "| ";
    write_values(chunk, row, " | ");
    out_ += " |\n";
  }
};

}  // namespace

void register_pretty(FormatRegistry& registry) {
  // These tables have no colours and come in one piece, so ClickHouse's names for such variants are aliases.
  for (const Grid grid : {Grid::full, Grid::compact, Grid::none}) {
    const std::string name = grid == Grid::full ? "Pretty" : grid == Grid::compact ? "PrettyCompact" : "PrettySpace";
    registry.add(
        {name, kPlainText, [=](const WriteRequest& request) { return std::make_unique<PrettyWriter>(request, grid); }},
        {name + "NoEscapes", name + "MonoBlock", name + "NoEscapesMonoBlock"});
  }
  registry.add(
      {"Vertical", kPlainText, [](const WriteRequest& request) { return std::make_unique<VerticalWriter>(request); }});
  registry.add(
      {"Markdown", kPlainText, [](const WriteRequest& request) { return std::make_unique<MarkdownWriter>(request); }},
      {"MD"});
}

}  // namespace varve
