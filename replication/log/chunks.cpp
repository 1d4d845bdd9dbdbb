#include "replication/log/chunks.h"

#include <fmt/core.h>

#include "core/text/strings.h"
#include "replication/log/line_reader.h"

namespace varve {
namespace {

constexpr size_t kChunkBytes = 500'000;

}  // namespace

std::vector<std::string> parts_to_chunks(const std::vector<PreparedPart>& parts) {
  std::vector<std::string> chunks;
  for (const PreparedPart& part : parts) {
    if (chunks.empty() || chunks.back().size() >= kChunkBytes) {
      chunks.push_back(fmt::format("format version: {}\n", kLogFormatVersion));
    }
    chunks.back() += fmt::format("{} {} {:016x}\n", part.partition, part.bytes, part.checksum);
  }
  return chunks;
}

std::vector<LogPart> parts_from_chunks(const std::vector<std::string>& chunks, const LogState& state) {
  PreparedInsert insert{.schema_version = state.schema_version};  // It was judged when it was logged.
  for (const std::string& chunk : chunks) {
    LineReader in(chunk, "A chunk of the replication log");
    in.require_version("format version", kLogFormatVersion);
    while (!in.rest().empty()) {
      const std::string_view line = in.line();
      const std::vector<std::string_view> fields = split(line, ' ');
      if (fields.size() != 3) in.fail("a partition, a size and a checksum", line);
      insert.parts.push_back({std::string(fields[0]), in.number(fields[1]), in.number(fields[2], 16)});
    }
  }
  LogDraft draft(state, "", 0);
  draft.add_insert(insert);
  return draft.entries().front().parts;
}

}  // namespace varve
