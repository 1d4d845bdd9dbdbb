#include "formats/inline_data.h"

#include <set>

#include "core/text/utf8.h"
#include "formats/input/adapted_input.h"
#include "formats/input/encoding.h"
#include "formats/registry.h"

namespace varve {

Columns infer_columns(const Format& format, InputStream& data, const Settings& settings) {
  if (!format.infer_columns) {
    throw Error(ErrorCode::CANNOT_EXTRACT_TABLE_STRUCTURE,
                "Data in {} does not tell its columns. Give a structure, such as 'id UInt32, name String'",
                format.name);
  }
  const Buffer start = format.content_type == kBinaryData
                           ? read_up_to(data, format.open_file ? SIZE_MAX : kInferredBytes)
                           : read_up_to(*as_utf8(data, settings), kInferredBytes);
  Columns columns = format.infer_columns(start.view(), settings);
  std::set<std::string_view> names;
  for (const Column& column : columns) {
    if (!column.name.empty() && names.insert(column.name).second) continue;
    throw Error(ErrorCode::INCORRECT_DATA, "The column name {} is empty or repeated. Correct it, or give a structure",
                quote_excerpt(column.name));
  }
  return columns;
}

Columns infer_columns(const Format& format, std::string_view data, const Settings& settings) {
  MemoryInput input(data);
  return infer_columns(format, input, settings);
}

Columns parse_structure(const std::string& text) {
  Columns columns;
  try {
    const Type tuple = parse_type("Tuple(" + text + ")");
    for (const std::string& name : tuple.field_names()) columns.push_back({name, tuple.fields()[columns.size()]});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::NOT_IMPLEMENTED) throw;
  }
  if (!columns.empty()) return columns;
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "Cannot read the structure {}. Give only names and types, as in 'id UInt8, name String'.",
              quote_excerpt(text));
}

std::vector<Chunk> read_all(const Format& format, const ReadRequest& request) {
  const std::unique_ptr<FormatReader> reader = format.make_reader(request);
  std::vector<Chunk> chunks;
  while (std::optional<InputChunk> rows = reader->next()) chunks.push_back(std::move(rows->chunk));
  return chunks;
}

}  // namespace varve
