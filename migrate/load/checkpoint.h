// migrate/load/checkpoint.h: what the loads into one table have done, kept in a file on the loading machine.
//
// A piece is a run of an input's rows, and one INSERT. Its bounds are synced here before it is sent, and it always goes
// with the same lasting token. So a piece that is not marked as stored may be sent again at any later time, also while
// its first INSERT is still running, and the server keeps it once.
//
// The file is a line with its version, and then a line of tab-separated fields for each change.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/io/file_system.h"

namespace varve::load {

struct PieceRecord {
  uint64_t rows = 0;
  std::string edition;  // While an input is read under the same one, the piece has the same rows.
  std::string hash;     // Of its values. Empty until it is known to be stored.

  bool is_stored() const { return !hash.empty(); }
  bool operator==(const PieceRecord&) const = default;
};

struct InputRecord {
  std::string id;                   // Random. Its pieces' tokens are made of it.
  std::vector<PieceRecord> pieces;  // From the first row on, without gaps.
  std::string finished_version;     // Of the input when all its rows were stored. Empty if they are not.
  uint64_t rejected_rows = 0;       // At that time.

  uint64_t stored_rows() const;
  bool operator==(const InputRecord&) const = default;
};

struct CheckpointState {
  // A last line that a crash cut short is passed over. Any other damage throws.
  static CheckpointState parse(std::string_view text);
  std::string text() const;

  std::map<std::string, InputRecord> inputs;  // By address.
  std::map<std::string, std::string> notes;

  bool operator==(const CheckpointState&) const = default;
};

// Thread-safe. Only one process at a time has a checkpoint open for writing.
class Checkpoint {
 public:
  // Waits for another process to close it. If it is not `writable`, changes stay in memory.
  Checkpoint(std::string path, bool writable);

  CheckpointState state() const;
  InputRecord input(const std::string& address) const;  // Empty if there is none.
  std::string note(const std::string& name) const;

  // These are durable when they return.
  void rewrite(CheckpointState state);
  void set_note(const std::string& name, const std::string& value);
  void add_piece(const std::string& address, const std::string& id, size_t index, const PieceRecord& piece);

  // Losing one of these only makes the next run send a piece again.
  void mark_stored(const std::string& address, const std::string& id, size_t index, const PieceRecord& piece);
  void mark_finished(const std::string& address, const std::string& version, uint64_t rejected_rows);

  void remove();

 private:
  void append(const std::string& line, bool syncs);

  const std::string path_;
  std::unique_ptr<FileLock> lock_;
  mutable std::mutex mutex_;
  std::unique_ptr<WritableFile> file_;
  CheckpointState state_;
};

}  // namespace varve::load
