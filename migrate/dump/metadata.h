// migrate/dump/metadata.h: the file `metadata`, which says that a dump has ended, and where the binlog stood.
//
// That of `varve dump` has three more sections, which other readers pass over: its format's version, the options that a
// reader must know, and every file with its checksum.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "migrate/mysql/position.h"

namespace varve::dump {

struct Metadata {
  // Also reads both of mydumper's forms. Throws CORRUPTED_DATA, or UNKNOWN_FORMAT_VERSION.
  static Metadata parse(std::string_view text);
  std::string text() const;

  std::string started;
  std::string finished;  // Empty until every file is written.
  std::optional<mysql::Position> position;

  bool is_from_varve = false;
  std::map<std::string, std::string> options;
  std::map<std::string, uint32_t> files;  // The CRC-32 of each, by its name, both as without compression.

  bool operator==(const Metadata&) const = default;
};

uint32_t extend_crc(uint32_t crc, std::string_view bytes);  // From 0.

}  // namespace varve::dump
