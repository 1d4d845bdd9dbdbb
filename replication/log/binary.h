// replication/log/binary.h: the compact forms in which the journal keeps the log's state, and peers exchange it.
//
// Whatever contains them carries the version. Damaged input throws.
#pragma once

#include "core/io/bytes.h"
#include "replication/log/state.h"

namespace varve {

void write(ByteWriter& out, const LogPart& part);
void write(ByteWriter& out, const Recipes& recipes);
void write(ByteWriter& out, const QueueEntry& entry);
void write(ByteWriter& out, const LogState& state);

void read(ByteReader& in, LogPart& part);
void read(ByteReader& in, Recipes& recipes);
void read(ByteReader& in, QueueEntry& entry);
void read(ByteReader& in, LogState& state);

template <typename T>
std::string to_bytes(const T& value) {
  std::string bytes;
  ByteWriter out(bytes);
  write(out, value);
  return bytes;
}

template <typename T>
T from_bytes(std::string_view bytes) {
  ByteReader in(bytes);
  T value;
  read(in, value);
  return value;
}

}  // namespace varve
