#include "replication/node/directory.h"

#include <array>
#include <charconv>

#include "core/error.h"
#include "core/text/strings.h"
#include "replication/coordinator/coordinator.h"
#include "replication/peers/protocol.h"
#include "storage/part/part.h"

namespace varve {
namespace {

struct FormatLine {
  SharedFormat format;
  std::string_view name;
  uint64_t newest_version;
};

constexpr std::array kFormatLines{FormatLine{SharedFormat::log, "log format", kLostEntryFormatVersion},
                                  FormatLine{SharedFormat::part, "part format", kPartFormatVersion},
                                  FormatLine{SharedFormat::peer_protocol, "peer protocol", kPeerProtocolVersion}};

template <typename Number>
Number number_or(std::string_view digits, Number otherwise) {
  std::from_chars(digits.begin(), digits.end(), otherwise);
  return otherwise;
}

}  // namespace

NodeDescription NodeDescription::own(std::string address, uint16_t http_port) {
  NodeDescription node{std::move(address), http_port};
  for (const FormatLine& line : kFormatLines) node.newest_versions[line.format] = line.newest_version;
  return node;
}

NodeDescription NodeDescription::parse(std::string_view text) {
  std::map<std::string_view, std::string_view> fields;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.find(": ");
    if (colon != std::string_view::npos) fields.emplace(line.substr(0, colon), line.substr(colon + 2));
  }
  NodeDescription node{std::string(fields["address"]), number_or<uint16_t>(fields["http port"], 0)};
  for (const FormatLine& line : kFormatLines) {
    node.newest_versions[line.format] = number_or<uint64_t>(fields[line.name], 1);
  }
  return node;
}

std::string NodeDescription::text() const {
  std::string text = fmt::format("address: {}\n", address);
  for (const FormatLine& line : kFormatLines) {
    text += fmt::format("{}: {}\n", line.name, newest_versions.at(line.format));
  }
  return text + fmt::format("http port: {}\n", http_port);
}

std::string NodeDescription::host() const {
  const std::string host = address.substr(0, address.rfind(':'));
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

bool NodeDescription::reads(SharedFormat format, uint64_t version) const {
  return version <= newest_versions.at(format);
}

std::string node_path(std::string_view node) { return fmt::format("{}/{}", kNodesPath, escape_znode_name(node)); }

Task<NodeDirectory> read_node_directory(Coordinator& coordinator) {
  const auto listed = co_await coordinator.children(std::string(kNodesPath));
  const std::vector<std::string> names = listed.value_or(std::vector<std::string>());
  std::vector<std::string> paths;
  paths.reserve(names.size());
  for (const std::string& name : names) paths.push_back(fmt::format("{}/{}", kNodesPath, name));
  const std::vector<std::optional<Znode>> znodes = co_await get_all(coordinator, std::move(paths));

  NodeDirectory directory;
  for (size_t i = 0; i < names.size(); ++i) {
    if (znodes[i]) directory[unescape_znode_name(names[i])] = NodeDescription::parse(znodes[i]->data);
  }
  co_return directory;
}

Task<std::string> node_unable_to_read(Coordinator& coordinator, SharedFormat format, uint64_t version) {
  co_await coordinator.sync();
  const NodeDirectory directory = co_await read_node_directory(coordinator);
  for (const auto& [name, node] : directory) {
    if (!node.reads(format, version)) co_return name;
  }
  co_return "";
}

}  // namespace varve
