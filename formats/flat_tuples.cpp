#include "formats/flat_tuples.h"

namespace varve {
namespace {

bool is_spread(const Type& type) { return type.id() == TypeId::tuple && !type.fields().empty(); }

void flatten(const Column& column, Columns& flat) {
  if (!is_spread(column.type)) return flat.push_back(column);
  const std::vector<std::string>& names = column.type.field_names();
  for (size_t i = 0; i < column.type.fields().size(); ++i) {
    flatten({column.name + "." + (names.empty() ? std::to_string(i + 1) : names[i]), column.type.fields()[i]}, flat);
  }
}

// Takes the vectors of one column from `flat`, starting at `next`.
Vector assemble(const Type& type, Chunk& flat, size_t& next) {
  if (!is_spread(type)) return std::move(flat.columns[next++]);
  std::vector<Vector> fields;
  for (const Type& field : type.fields()) fields.push_back(assemble(field, flat, next));
  return Vector::tuple(type, std::move(fields), flat.rows);
}

// A tuple is omitted where all its fields are.
Buffer intersect(std::span<const Buffer> masks) {
  for (const Buffer& mask : masks) {
    if (!mask) return {};
    for (size_t row = 0; row < mask.size(); ++row) masks[0].data()[row] &= mask.data()[row];
  }
  return masks[0];
}

class TupleAssembler final : public FormatReader {
 public:
  TupleAssembler(Columns columns, std::unique_ptr<FormatReader> flat)
      : columns_(std::move(columns)), flat_(std::move(flat)) {}

  std::optional<InputChunk> next() override {
    std::optional<InputChunk> flat = flat_->next();
    if (!flat) return std::nullopt;
    InputChunk result{.chunk = {.rows = flat->chunk.rows}};
    size_t next = 0;
    for (const Column& column : columns_) {
      const size_t first = next;
      result.chunk.columns.push_back(assemble(column.type, flat->chunk, next));
      result.omitted.push_back(intersect(std::span(flat->omitted).subspan(first, next - first)));
    }
    return result;
  }

 private:
  const Columns columns_;
  const std::unique_ptr<FormatReader> flat_;
};

}  // namespace

Columns flatten_tuples(const Columns& columns) {
  Columns flat;
  for (const Column& column : columns) flatten(column, flat);
  return flat;
}

std::unique_ptr<FormatReader> read_flat_tuples(
    const ReadRequest& request, const std::function<std::unique_ptr<FormatReader>(const ReadRequest&)>& make_reader) {
  ReadRequest flat = request;
  flat.columns.clear();
  flat.has_default.clear();
  flat.is_unused.clear();
  for (size_t i = 0; i < request.columns.size(); ++i) {
    flatten(request.columns[i], flat.columns);
    const bool is_unused = !request.is_unused.empty() && request.is_unused[i] && !is_spread(request.columns[i].type);
    flat.is_unused.resize(flat.columns.size(), is_unused);
    flat.has_default.resize(flat.columns.size(), !request.has_default.empty() && request.has_default[i]);
  }
  return std::make_unique<TupleAssembler>(request.columns, make_reader(flat));
}

}  // namespace varve
