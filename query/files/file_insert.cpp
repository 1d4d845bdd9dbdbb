#include "query/files/file_insert.h"

#include "core/text/strings.h"
#include "expr/binder.h"
#include "expr/cast.h"
#include "formats/compression/compression.h"
#include "formats/files/input_file.h"
#include "query/files/file_call.h"
#include "query/insert/batches.h"
#include "query/table/context.h"

namespace varve {
namespace {

std::string text_of(const ast::ExpressionPtr& argument, const QueryContext& context) {
  if (const auto* name = argument->as<ast::Identifier>()) return name->full_name();
  const Value value = evaluate_constant(argument, context.functions)->value();
  if (value.is<std::string>()) return value.string();
  throw Error(ErrorCode::ILLEGAL_TYPE_OF_ARGUMENT, "Every argument of file() and s3() must be a string");
}

FileCall parse_call(const ast::Insert& insert, const QueryContext& context) {
  const auto& function = *insert.function->as<ast::Function>();
  if (!equals_ignoring_case(function.name, "file") && !equals_ignoring_case(function.name, "s3")) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "INSERT INTO FUNCTION takes file() or s3(), not {}()", function.name);
  }
  if (!insert.columns.empty()) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "INSERT INTO FUNCTION takes no list of columns. Give a structure");
  }
  std::vector<std::string> arguments;
  for (const ast::ExpressionPtr& argument : function.arguments) arguments.push_back(text_of(argument, context));
  return FileCall::parse(function.name, arguments, FileAccess::Purpose::writing, context);
}

void require_free_path(const FileCall& call, const Settings& settings) {
  const auto& [store, path] = call.location;
  if (is_pattern(path)) throw Error(ErrorCode::BAD_ARGUMENTS, "{} is a pattern. Name one file", quote_string(path));
  const bool may_replace = call.is_s3 ? settings.s3_truncate_on_insert : settings.engine_file_truncate_on_insert;
  if (may_replace || !store->find(path)) return;
  throw Error(ErrorCode::BAD_ARGUMENTS, "{} exists. Choose another name, or set {} = 1 to replace it",
              store->address(path), call.is_s3 ? "s3_truncate_on_insert" : "engine_file_truncate_on_insert");
}

const Format& choose_format(const FileCall& call) {
  if (const Format* format = call.format != nullptr ? call.format : format_of_name(call.location.path)) return *format;
  throw Error(ErrorCode::CANNOT_DETECT_FORMAT, "The name {} does not tell a format. Name the format",
              quote_string(call.location.path));
}

struct NewRows {
  Columns columns;  // Of the file.
  std::unique_ptr<FormatReader> reader;
};

NewRows open_rows(const ast::Insert& insert, const std::optional<Columns>& structure, InputStream& data,
                  const QueryContext& context, const QueryParameters* parameters) {
  if (insert.select) {
    SelectResult result = run_select(*insert.select, context);
    Columns columns = structure.value_or(result.columns);
    if (columns.size() != result.columns.size()) {
      throw Error(ErrorCode::NUMBER_OF_COLUMNS_DOESNT_MATCH, "The SELECT gives {} columns, but the structure has {}",
                  result.columns.size(), columns.size());
    }
    return {columns, std::make_unique<SelectReader>(std::move(result), std::vector<size_t>(), context.execution)};
  }
  if (!structure) {
    throw Error(ErrorCode::CANNOT_EXTRACT_TABLE_STRUCTURE, "Rows that are not from a SELECT need a structure");
  }
  const ReadRequest request{.input = data,
                            .columns = *structure,
                            .settings = context.settings,
                            .execution = context.execution,
                            .functions = context.functions,
                            .parameters = parameters,
                            .temporary_folder = temporary_folder(context)};
  return {*structure, find_input_format(insert.format).make_reader(request)};
}

void convert(Chunk& chunk, const Columns& columns, uint64_t rows_before) {
  for (size_t i = 0; i < columns.size(); ++i) {
    try {
      chunk.columns[i] = cast(chunk.columns[i], columns[i].type, CastMode::checked);
    } catch (CastError& error) {
      error.add_place(
          fmt::format("In row {}, column {}", rows_before + error.row() + 1, backquote_if_needed(columns[i].name)));
      throw;
    }
  }
}

}  // namespace

uint64_t insert_into_file(const ast::Insert& insert, InputStream& data, const QueryContext& context,
                          const QueryParameters* parameters) {
  const FileCall call = parse_call(insert, context);
  const std::string& path = call.location.path;
  require_free_path(call, context.settings);
  const Format& format = choose_format(call);
  const Compression method =
      call.compression == "auto" ? compression_of_path(path) : find_compression(call.compression);
  const NewRows rows = open_rows(insert, call.structure, data, context, parameters);

  const std::unique_ptr<NewFile> file = call.location.store->create(path);
  const std::unique_ptr<CompressedOutput> output = compress(method, *file);
  const std::unique_ptr<FormatWriter> writer = format.make_writer({*output, rows.columns, context.settings});
  uint64_t count = 0;
  while (std::optional<InputChunk> input = rows.reader->next()) {
    context.execution.check();
    convert(input->chunk, rows.columns, count);
    writer->write(input->chunk);
    count += input->chunk.rows;
    context.execution.progress().written_rows += input->chunk.rows;
    context.execution.progress().written_bytes += input->chunk.byte_size();
  }
  writer->finish({});
  output->finish();
  require_free_path(call, context.settings);  // Another statement may have taken it meanwhile.
  file->commit();
  return count;
}

}  // namespace varve
