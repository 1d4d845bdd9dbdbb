#include "query/files/path_columns.h"

#include <algorithm>

#include "core/text/strings.h"
#include "core/vector/builder.h"
#include "expr/cast.h"
#include "formats/files/partition_folders.h"
#include "formats/inference/shape.h"

namespace varve {
namespace {

using Texts = std::vector<Value>;  // NULL also where a file has no such folder.

Type suggest_type(const Texts& texts) {
  Shape shape;
  for (const Value& text : texts) {
    if (!text.is_null()) shape.merge(shape_of_field(text.string()), ValueSyntax::sql);
  }
  const Type type = shape.type(ValueSyntax::sql);
  const Type scalar = type.is_fixed_width() ? type.plain() : Type(TypeId::string).low_cardinality();
  return scalar.nullable(std::ranges::any_of(texts, &Value::is_null));
}

}  // namespace

PathColumns PathColumns::of_names(const FileStore& store, const std::vector<StoredFile>& files) {
  std::vector<Value> paths;
  std::vector<Value> names;
  std::vector<Value> sizes;
  for (const StoredFile& file : files) {
    paths.emplace_back(store.address(file.path));
    names.emplace_back(file.path.substr(file.path.rfind('/') + 1));
    sizes.emplace_back(file.size);
  }
  const Type text = Type(TypeId::string).low_cardinality();
  const Type size = Type(TypeId::uint64).nullable();
  return {{{"_path", text}, {"_file", text}, {"_size", size}},
          {make_vector(text, paths), make_vector(text, names), make_vector(size, sizes)}};
}

PathColumns PathColumns::of_folders(const std::vector<StoredFile>& files, const Columns& typed) {
  std::vector<std::string> keys;
  std::vector<Texts> texts;
  for (size_t file = 0; file < files.size(); ++file) {
    for (const auto& [key, value] : partition_folders(files[file].path)) {
      const size_t position = std::ranges::find(keys, key) - keys.begin();
      if (position == keys.size()) {
        keys.push_back(key);
        texts.emplace_back(files.size());
      }
      texts[position][file] = value ? Value(*value) : Value();
    }
  }
  PathColumns result;
  for (size_t i = 0; i < keys.size(); ++i) {
    const auto given = std::ranges::find(typed, keys[i], &Column::name);
    const Type type = given != typed.end() ? given->type : suggest_type(texts[i]);
    try {
      result.add({keys[i], type},
                 cast(make_vector(Type(TypeId::string).nullable(), texts[i]), type, CastMode::checked));
    } catch (CastError& error) {
      error.add_place(fmt::format("In the path {}, column {}", files[error.row()].path, backquote_if_needed(keys[i])));
      throw;
    }
  }
  return result;
}

std::optional<size_t> PathColumns::find(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &Column::name);
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

void PathColumns::add(Column column, Vector column_values) {
  columns.push_back(std::move(column));
  values.push_back(std::move(column_values));
}

}  // namespace varve
