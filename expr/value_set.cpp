#include "expr/value_set.h"

#include <cstring>

#include "core/simd.h"
#include "core/types/dispatch.h"
#include "expr/cast/conversion.h"
#include "expr/evaluation/masks.h"
#include "expr/value_index.h"

namespace varve {
namespace {

// Up to here, comparing a whole vector with each member is faster than hashing each row.
constexpr size_t kFewMembers = 12;

template <typename T>
VARVE_SIMD void mark_equal(const T* values, size_t rows, T member, uint8_t* __restrict found) {
  for (size_t row = 0; row < rows; ++row) found[row] |= values[row] == member;
}

}  // namespace

class ValueSet::Table {
 public:
  explicit Table(const Type& type) : index(type) {}

  ValueIndex index;
  Vector few;  // All the members while they are few and of fixed width; otherwise empty.
};

ValueSet::ValueSet(const Type& left_type) : type_(left_type.plain()), table_(std::make_unique<Table>(type_)) {}
ValueSet::~ValueSet() = default;

size_t ValueSet::size() const { return table_->index.size(); }
Vector ValueSet::members() const { return table_->index.values(); }

void ValueSet::add(const Vector& values) {
  const size_t rows = values.size();
  const Buffer nulls = null_mask(values);
  has_null_ |= first_set(nulls, rows) < rows;
  if (type_.id() == TypeId::nothing || values.type().id() == TypeId::nothing) return;
  const Conversion converted = try_cast(values.flatten(), type_, Strictness::exact);
  const Buffer dropped = either_mask(converted.failed, nulls, rows);
  table_->index.insert(dropped ? converted.values.take(rows_where(dropped, false, rows)) : converted.values);
  table_->few = type_.is_fixed_width() && size() <= kFewMembers ? members() : Vector();
}

void ValueSet::add(const Chunk& rows) {
  const size_t wanted = type_.id() == TypeId::tuple ? type_.fields().size() : 1;
  const size_t given = rows.columns.size();
  if (given == 1 && (type_.id() == TypeId::tuple) == (rows.columns[0].type().id() == TypeId::tuple))
    return add(rows.columns[0]);
  if (given != wanted) {
    throw Error(ErrorCode::NUMBER_OF_COLUMNS_DOESNT_MATCH, "The left side of IN has {} columns, but the right has {}.",
                wanted, given);
  }
  std::vector<Type> types;
  std::vector<Vector> fields;
  for (const Vector& column : rows.columns) {
    types.push_back(column.type());
    fields.push_back(column.flatten());
  }
  add(Vector::tuple(Type::tuple(std::move(types)), std::move(fields), rows.rows));
}

void ValueSet::contains(const Vector& values, uint8_t* found) const {
  const size_t rows = values.size();
  if (rows == 0) return;
  if (table_->few.size() == size()) {
    std::memset(found, 0, rows);
    if (size() == 0) return;
    return dispatch_width(type_.width(), [&]<typename T>() {
      for (const T member : table_->few.values<T>()) mark_equal(values.values<T>().data(), rows, member, found);
    });
  }
  const std::vector<uint32_t> numbers = table_->index.find(values);
  for (size_t row = 0; row < rows; ++row) found[row] = numbers[row] != ValueIndex::kAbsent;
}

}  // namespace varve
