#include "formats/inline_data.h"

#include <set>

#include "core/text/utf8.h"
#include "formats/input/text_reader.h"

namespace varve {

Columns infer_columns(const Format& format, std::string_view data, const Settings& settings) {
  if (data.starts_with(kByteOrderMark)) data.remove_prefix(kByteOrderMark.size());
  const Buffer padded = Buffer::allocate(data.size());
  data.copy(padded.data(), data.size());
  Columns columns = format.infer_columns(padded.view(), settings);
  std::set<std::string_view> names;
  for (const Column& column : columns) {
    if (!column.name.empty() && names.insert(column.name).second) continue;
    throw Error(ErrorCode::INCORRECT_DATA, "The column name {} is empty or repeated. Correct it, or give a structure",
                quote_excerpt(column.name));
  }
  return columns;
}

std::vector<Chunk> read_all(const Format& format, const ReadRequest& request) {
  const std::unique_ptr<FormatReader> reader = format.make_reader(request);
  std::vector<Chunk> chunks;
  while (std::optional<InputChunk> rows = reader->next()) chunks.push_back(std::move(rows->chunk));
  return chunks;
}

}  // namespace varve
