// replication/node/directory.h: what each node says of itself under /varve/nodes/NODE, as `name: value` lines.
//
// A node writes its own before it becomes active, and it stays while the node is down. So what all nodes read is known
// even then, and a new format is written only once no node would be left unable to read it.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "replication/async/task.h"

namespace varve {

class Coordinator;

inline constexpr std::string_view kNodesPath = "/varve/nodes";

// The formats in which one node reads what another has written.
enum class SharedFormat : uint8_t { log, part, peer_protocol };

struct NodeDescription {
  // That of this program, which reads every version up to the newest that it knows.
  static NodeDescription own(std::string address, uint16_t http_port);

  // Lines that it does not know are left for later releases. A format without a line is at version 1.
  static NodeDescription parse(std::string_view text);
  std::string text() const;

  std::string host() const;  // Of the address.
  bool reads(SharedFormat format, uint64_t version) const;

  std::string address;     // Of the fetch port.
  uint16_t http_port = 0;  // Zero if the node does not say.
  std::map<SharedFormat, uint64_t> newest_versions;
};
using NodeDirectory = std::map<std::string, NodeDescription>;  // By node name.

std::string node_path(std::string_view node);

Task<NodeDirectory> read_node_directory(Coordinator& coordinator);

// The name of a node that cannot read that version. Empty if there is none, and then the version may be written.
Task<std::string> node_unable_to_read(Coordinator& coordinator, SharedFormat format, uint64_t version);

}  // namespace varve
