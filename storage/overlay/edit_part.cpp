#include "storage/overlay/edit_part.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "storage/merge/combiner.h"
#include "storage/part/part_writer.h"
#include "storage/scan/part_cursor.h"
#include "storage/scan/scan_plan.h"

namespace varve {
namespace {

// What each of the first slots starts out as.
std::vector<ScanColumn> input_columns(const TableSchema& schema) {
  std::vector<ScanColumn> columns(schema.columns.size());
  for (size_t i = 0; i < columns.size(); ++i) columns[i].column = i;
  columns.push_back({ScanColumn::Kind::part_name});
  columns.push_back({ScanColumn::Kind::partition_id});
  return columns;
}

// One row group, which reads its columns as they are asked for.
class Group {
 public:
  Group(const TableSchema& schema, const VisiblePart& part, const std::vector<ScanColumn>& inputs, uint32_t number)
      : schema_(schema),
        cursor_(schema, part),
        granules_(granules_of(part.part->reader(), number)),
        size_(part.part->reader().directory().group_rows[number]),
        rows_(size_, live_rows(), [this, &inputs](ColumnId slot) { return read(inputs.at(slot)); }) {}

  size_t size() const { return size_; }
  EditedRows& rows() { return rows_; }

  Vector deletion_marks() const {
    Vector marks = Vector::allocate(TypeId::uint8, size_);
    std::ranges::fill(marks.mutable_values<uint8_t>(), 1);
    for (const uint32_t row : rows_.live()) marks.mutable_values<uint8_t>()[row] = 0;
    return marks;
  }

 private:
  static std::vector<size_t> granules_of(const PartReader& part, uint32_t group) {
    const auto range = std::ranges::equal_range(part.granules(), group, {}, &PartReader::Granule::group);
    std::vector<size_t> granules(range.size());
    std::iota(granules.begin(), granules.end(), range.begin() - part.granules().begin());
    return granules;
  }

  std::optional<std::vector<uint32_t>> live_rows() {
    if (!cursor_.deleted()) return std::nullopt;
    std::vector<uint32_t> live;
    uint32_t row = 0;
    for (const size_t granule : granules_) {
      const std::optional<Vector> marks = cursor_.deleted()->marks(granule);
      for (size_t i = 0; i < cursor_.rows_in(granule); ++i, ++row) {
        if (!marks || marks->values<uint8_t>()[i] == 0) live.push_back(row);
      }
    }
    return live;
  }

  Vector read(const ScanColumn& column) {
    std::vector<Vector> pieces;
    pieces.reserve(granules_.size());
    for (const size_t granule : granules_) {
      pieces.push_back(cursor_.read(column, granule, {.granules = granules_.size() - pieces.size()}));
    }
    return concatenate(scan_column_type(schema_, column), pieces);
  }

  const TableSchema& schema_;
  PartCursor cursor_;
  const std::vector<size_t> granules_;
  const size_t size_;
  EditedRows rows_;
};

class PartEditor {
 public:
  PartEditor(const PartEdit& edit, const VisiblePart& part, Execution& execution)
      : edit_(edit),
        part_(part),
        reader_(part.part->reader()),
        execution_(execution),
        inputs_(input_columns(*edit.before)),
        groups_(reader_.directory().group_rows.size()) {
    choose_steps();
    choose_outputs();
  }

  // Nothing is written until a row has changed. Then the groups before it are read again.
  EditOutcome run(const PartTarget& target) {
    if (steps_.empty() && !edit_.writes_whole_part) return EditOutcome::unchanged;
    PartWriter writer(written_schema_, part_.part->footer().partition, target, execution_);
    const size_t wave_size = execution_.workers();
    std::atomic<bool> has_changed = edit_.writes_whole_part;
    size_t written = 0;
    for (size_t first = 0; first < groups_; first += wave_size) {
      const Wave wave = open_wave(first, wave_size);
      execution_.for_each(wave.size(), [&](size_t /*worker*/, size_t i) {
        if (apply_steps(*wave[i], first + i)) has_changed = true;
      });
      if (!has_changed) continue;
      for (; written < first; written += wave_size) write(open_wave(written, wave_size), writer);
      write(wave, writer);
      written += wave_size;
    }
    if (!has_changed) return EditOutcome::unchanged;
    if (live_rows_ == 0) return EditOutcome::emptied;
    if (!edit_.writes_whole_part) writer.mark_as_overlay(marks_deletions_ ? part_.part->rows() - live_rows_ : 0);
    writer.finish(stays_combined());
    return EditOutcome::written;
  }

 private:
  using Wave = std::vector<std::unique_ptr<Group>>;

  struct ChosenStep {
    const EditStep* step = nullptr;
    std::vector<bool> may_select;  // By group.
  };

  bool applies(const EditStep& step) const {
    const PartFooter& footer = part_.part->footer();
    if (step.partition && *step.partition != footer.partition.id) return false;
    if (!step.only_without_column) return true;
    return !footer.has_column(*step.only_without_column) && !assigned_.contains(step.rounds[0][0].slot);
  }

  void choose_steps() {
    for (const EditStep& step : edit_.rows.steps) {
      if (!applies(step)) continue;
      std::vector<bool> may_select = groups_that_may_pass(step.condition);
      if (std::ranges::count(may_select, true) == 0) continue;
      steps_.push_back({&step, std::move(may_select)});
      marks_deletions_ |= step.deletes;
      for (const EditStep::Round& round : step.rounds) {
        for (const EditStep::Assignment& assignment : round) assigned_.insert(assignment.slot);
      }
    }
  }

  // The indexes know only the stored values, so they can judge only a condition that reads no assigned slot.
  std::vector<bool> groups_that_may_pass(const ExpressionPtr& condition) const {
    const bool is_judged = condition && !reads_assigned(condition);
    std::vector<bool> may_pass(groups_, !is_judged);
    if (!is_judged) return may_pass;
    const ScanPlan plan =
        plan_scan({.schema = edit_.before, .parts = {part_}, .columns = inputs_, .filter = condition});
    for (const PlannedGranule& planned : plan.granules) may_pass[reader_.granules()[planned.granule].group] = true;
    return may_pass;
  }

  bool reads_assigned(const ExpressionPtr& expression) const {
    return std::ranges::any_of(columns_used(expression), [&](ColumnId slot) { return assigned_.contains(slot); });
  }

  // A column that the part lacks and computes from others must not follow them when they change.
  bool must_write(ColumnId slot) const {
    if (assigned_.contains(slot)) return true;
    const StoredColumn& column = edit_.before->columns.at(slot);
    if (!column.absent_expression || reader_.holder_of(column).find_column(column)) return false;
    return std::ranges::any_of(columns_used(column.absent_expression), [&](ColumnId id) { return must_write(id); });
  }

  void choose_outputs() {
    const TableSchema& after = *edit_.after;
    if (edit_.writes_whole_part) {
      written_schema_ = after;
      outputs_ = edit_.rows.results;
      return;
    }
    written_schema_.table_id = after.table_id;
    for (size_t i = 0; i < after.columns.size() && !steps_.empty(); ++i) {
      if (!must_write(edit_.rows.results[i])) continue;
      written_schema_.columns.push_back(after.columns[i]);
      outputs_.push_back(edit_.rows.results[i]);
    }
    if (marks_deletions_) written_schema_.columns.push_back(deletion_column());
    if (written_schema_.columns.empty()) steps_.clear();
  }

  Wave open_wave(size_t first, size_t size) const {
    Wave wave(std::min(size, groups_ - first));
    for (size_t i = 0; i < wave.size(); ++i)
      wave[i] = std::make_unique<Group>(*edit_.before, part_, inputs_, first + i);
    return wave;
  }

  bool apply_steps(Group& group, size_t number) const {
    bool is_read = false;
    bool is_changed = false;
    for (const auto& [step, may_select] : steps_) {
      is_read |= may_select[number];
      if (may_select[number]) is_changed |= group.rows().apply(*step);
    }
    if (is_read) execution_.progress().read_rows += group.size();
    if (is_changed) check_engine_columns(group);
    return is_changed;
  }

  void check_engine_columns(Group& group) const {
    const CombiningPolicy& policy = edit_.after->combining;
    if (!policy.is_deleted || !assigned_.contains(edit_.rows.results[*policy.is_deleted])) return;
    Chunk values{std::vector<Vector>(edit_.after->columns.size())};
    values.columns[*policy.is_deleted] = group.rows().slot(edit_.rows.results[*policy.is_deleted]).flatten();
    Combiner(*edit_.after).check_inserted(values);
  }

  Chunk output_of(Group& group) const {
    if (edit_.writes_whole_part) return group.rows().live_rows_of(outputs_);
    Chunk chunk{.rows = group.size()};
    for (const ColumnId slot : outputs_) chunk.columns.push_back(group.rows().slot(slot));
    if (marks_deletions_) chunk.columns.push_back(group.deletion_marks());
    return chunk;
  }

  void write(const Wave& wave, PartWriter& writer) {
    std::vector<Chunk> chunks(wave.size());
    execution_.for_each(wave.size(), [&](size_t /*worker*/, size_t i) { chunks[i] = output_of(*wave[i]); });
    const Chunk values = concatenate(chunks);
    Chunk keys = Evaluator(written_schema_.key_expressions(), written_schema_.layout()).evaluate(values);
    for (Vector& key : keys.columns) key = key.flatten();

    std::vector<uint32_t> order(values.rows);
    std::iota(order.begin(), order.end(), 0);
    std::vector<Rows> groups;
    for (size_t i = 0, start = 0; i < wave.size(); start += chunks[i++].rows) {
      if (chunks[i].rows > 0) groups.push_back(Rows(order).subspan(start, chunks[i].rows));
      live_rows_ += wave[i]->rows().live().size();
    }
    writer.append_groups(values, keys, groups);
  }

  // A shorter key makes rows equal, and new sums may be zero.
  bool stays_combined() const {
    const bool changes_sums = edit_.after->combining.kind == CombiningPolicy::Kind::summing && !assigned_.empty();
    return part_.part->footer().keys_are_unique && !edit_.writes_whole_part && !changes_sums;
  }

  const PartEdit& edit_;
  const VisiblePart& part_;
  const PartReader& reader_;
  Execution& execution_;
  const std::vector<ScanColumn> inputs_;
  const size_t groups_;

  std::vector<ChosenStep> steps_;
  std::set<ColumnId> assigned_;
  bool marks_deletions_ = false;
  TableSchema written_schema_;
  std::vector<ColumnId> outputs_;  // The slots of its columns, but for the marks.
  uint64_t live_rows_ = 0;         // Of the groups that are written.
};

}  // namespace

EditOutcome edit_part(const PartEdit& edit, const VisiblePart& part, const PartTarget& target, Execution& execution) {
  return PartEditor(edit, part, execution).run(target);
}

}  // namespace varve
