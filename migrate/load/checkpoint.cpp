#include "migrate/load/checkpoint.h"

#include <charconv>
#include <filesystem>

#include "core/error.h"
#include "core/text/escape.h"
#include "core/text/strings.h"
#include "migrate/tool/stop.h"

namespace varve::load {
namespace {

constexpr std::string_view kTitle = "varve load checkpoint, format version ";
constexpr std::string_view kFormatVersion = "1";
constexpr std::chrono::milliseconds kLockPause{100};

std::string line_of(std::initializer_list<std::string_view> fields) {
  std::string line;
  for (const std::string_view field : fields) {
    append_escaped(field, line);
    line += '\t';
  }
  line.back() = '\n';
  return line;
}

std::string piece_line(const std::string& address, const std::string& id, size_t index, const PieceRecord& piece) {
  return line_of({"piece", address, id, std::to_string(index), std::to_string(piece.rows), piece.edition, piece.hash});
}

std::string finished_line(const std::string& address, const std::string& version, uint64_t rejected_rows) {
  return line_of({"finished", address, version, std::to_string(rejected_rows)});
}

bool parse_number(const std::string& text, uint64_t& number) {
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size();
}

// False if the line, which has no line end, is none that was written here.
bool apply_line(std::string_view line, CheckpointState& state) {
  std::vector<std::string> fields;
  for (const std::string_view field : split(line, '\t')) append_unescaped(field, fields.emplace_back());
  if (fields[0] == "note" && fields.size() == 3) {
    state.notes[fields[1]] = fields[2];
    return true;
  }
  if (fields[0] == "finished" && fields.size() == 4) {
    InputRecord& input = state.inputs[fields[1]];
    input.finished_version = fields[2];
    return parse_number(fields[3], input.rejected_rows);
  }
  uint64_t index = 0;
  if (fields[0] != "piece" || fields.size() != 7 || !parse_number(fields[3], index)) return false;
  InputRecord& input = state.inputs[fields[1]];
  if (index > input.pieces.size() || (!input.id.empty() && input.id != fields[2])) return false;
  if (index == input.pieces.size()) input.pieces.emplace_back();
  input.id = fields[2];
  input.finished_version.clear();
  input.pieces[index] = {.edition = fields[5], .hash = fields[6]};
  return parse_number(fields[4], input.pieces[index].rows);
}

std::string folder_of(const std::string& path) { return std::filesystem::absolute(path).parent_path(); }

std::unique_ptr<FileLock> wait_for_lock(const std::string& path) {
  FileSystem& files = local_file_system();
  files.create_directories(folder_of(path));
  std::unique_ptr<FileLock> lock = files.try_lock(path);
  if (!lock) fmt::print(stderr, "Waiting for another load into this table to end.\n");
  for (; !lock; lock = files.try_lock(path)) sleep_unless_stopped(kLockPause);
  return lock;
}

CheckpointState read_state(const std::string& path) try {
  if (!local_file_system().exists(path)) return {};
  const std::unique_ptr<ReadableFile> file = local_file_system().open(path);
  std::string text(file->size(), '\0');
  file->read_at(0, text.data(), text.size());
  return CheckpointState::parse(text);
} catch (Error& error) {
  error.add_place(path);
  throw;
}

}  // namespace

uint64_t InputRecord::stored_rows() const {
  uint64_t rows = 0;
  for (const PieceRecord& piece : pieces) rows += piece.is_stored() ? piece.rows : 0;
  return rows;
}

CheckpointState CheckpointState::parse(std::string_view text) {
  const auto damage = [](size_t line) {
    return Error(ErrorCode::CORRUPTED_DATA,
                 "Line {} of this checkpoint is damaged, so it is not known which rows were loaded. Remove the file "
                 "to load everything again.",
                 line);
  };
  std::vector<std::string_view> lines = split(text, '\n');
  lines.pop_back();
  if (lines.empty() || !lines[0].starts_with(kTitle)) throw damage(1);
  if (const std::string_view version = lines[0].substr(kTitle.size()); version != kFormatVersion) {
    throw Error(ErrorCode::UNKNOWN_FORMAT_VERSION,
                "This checkpoint has format version {}. Use the release that wrote it.", version);
  }
  CheckpointState state;
  for (size_t i = 1; i < lines.size(); ++i) {
    if (!apply_line(lines[i], state)) throw damage(i + 1);
  }
  return state;
}

std::string CheckpointState::text() const {
  std::string text = fmt::format("{}{}\n", kTitle, kFormatVersion);
  for (const auto& [name, value] : notes) text += line_of({"note", name, value});
  for (const auto& [address, input] : inputs) {
    for (size_t i = 0; i < input.pieces.size(); ++i) text += piece_line(address, input.id, i, input.pieces[i]);
    if (!input.finished_version.empty()) text += finished_line(address, input.finished_version, input.rejected_rows);
  }
  return text;
}

Checkpoint::Checkpoint(std::string path, bool writable) : path_(std::move(path)) {
  if (writable) lock_ = wait_for_lock(path_ + ".lock");
  rewrite(read_state(path_));
}

CheckpointState Checkpoint::state() const {
  const std::lock_guard guard(mutex_);
  return state_;
}

InputRecord Checkpoint::input(const std::string& address) const {
  const std::lock_guard guard(mutex_);
  return state_.inputs.contains(address) ? state_.inputs.at(address) : InputRecord();
}

std::string Checkpoint::note(const std::string& name) const {
  const std::lock_guard guard(mutex_);
  return state_.notes.contains(name) ? state_.notes.at(name) : "";
}

void Checkpoint::rewrite(CheckpointState state) {
  const std::lock_guard guard(mutex_);
  state_ = std::move(state);
  if (!lock_) return;
  FileSystem& files = local_file_system();
  file_ = files.create(path_ + ".new");
  file_->write(state_.text());
  file_->sync();
  files.rename(path_ + ".new", path_);
  files.sync_directory(folder_of(path_));
}

void Checkpoint::set_note(const std::string& name, const std::string& value) {
  append(line_of({"note", name, value}), true);
}

void Checkpoint::add_piece(const std::string& address, const std::string& id, size_t index, const PieceRecord& piece) {
  append(piece_line(address, id, index, {piece.rows, piece.edition}), true);
}

void Checkpoint::mark_stored(const std::string& address, const std::string& id, size_t index,
                             const PieceRecord& piece) {
  append(piece_line(address, id, index, piece), false);
}

void Checkpoint::mark_finished(const std::string& address, const std::string& version, uint64_t rejected_rows) {
  append(finished_line(address, version, rejected_rows), false);
}

void Checkpoint::remove() {
  local_file_system().remove(path_);
  local_file_system().remove(path_ + ".lock");
}

void Checkpoint::append(const std::string& line, bool syncs) {
  const std::lock_guard guard(mutex_);
  const bool is_applied = apply_line({line.data(), line.size() - 1}, state_);
  VARVE_ASSERT(is_applied);
  if (!lock_) return;
  // Nothing may follow a line that a full disk cut short, so the file stays closed after a failure.
  std::unique_ptr<WritableFile> file = std::move(file_);
  if (!file) throw Error(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "Cannot write to {} any more.", path_);
  file->write(line);
  if (syncs) file->sync();
  file_ = std::move(file);
}

}  // namespace varve::load
