#include "expr/value_set.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>

#include "core/simd.h"
#include "core/types/dispatch.h"
#include "core/vector/range.h"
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

// A bit for each integer from the least member to the greatest.
class MemberBits {
 public:
  static std::optional<MemberBits> of(const Vector& members) {
    constexpr size_t kBitsPerMember = 128;  // As much as the hash table takes.
    constexpr size_t kBitsForAnyMembers = 1 << 20;
    const auto [low, high] = dispatch_integer(members.type().physical(), [&]<typename T>() {
      return std::pair<Int128, Int128>(integer_range(members.values<T>()));
    });
    if (high - low >= std::max(members.size() * kBitsPerMember, kBitsForAnyMembers)) return std::nullopt;
    return MemberBits(members, static_cast<uint64_t>(low), static_cast<uint64_t>(high - low + 1));
  }

  void contains(const Vector& values, uint8_t* __restrict found) const {
    const uint64_t* words = words_.as<uint64_t>();
    for_each_bit(values, [=](size_t row, uint64_t bit) { found[row] = (words[bit / 64] >> (bit % 64)) & 1; });
  }

 private:
  MemberBits(const Vector& members, uint64_t low, uint64_t range)
      : low_(low), range_(range), words_(Buffer::zeroed((range / 64 + 1) * sizeof(uint64_t))) {
    for_each_bit(members, [&](size_t, uint64_t bit) { words_.as<uint64_t>()[bit / 64] |= uint64_t{1} << (bit % 64); });
  }

  // Values outside the range share the bit after it.
  template <typename Action>
  void for_each_bit(const Vector& values, Action action) const {
    dispatch_integer(values.type().physical(), [&, low = low_, range = range_]<typename T>() {
      const std::span<const T> numbers = values.values<T>();
      for (size_t row = 0; row < numbers.size(); ++row)
        action(row, std::min(static_cast<uint64_t>(numbers[row]) - low, range));
    });
  }

  uint64_t low_;
  uint64_t range_;
  Buffer words_;
};

bool is_narrow_integer(const Type& type) {
  return type.is_fixed_width() && !type.is_float() && type.width() <= sizeof(uint64_t);
}

}  // namespace

class ValueSet::Table {
 public:
  explicit Table(const Type& type) : index(type) {}

  // Made at the first lookup, when all the members are known.
  const std::optional<MemberBits>& bits() {
    const std::lock_guard lock(mutex_);
    if (members_in_bits_ != index.size()) bits_ = MemberBits::of(index.values());
    members_in_bits_ = index.size();
    return bits_;
  }

  ValueIndex index;
  Vector few;  // All the members while they are few and of fixed width; otherwise empty.

 private:
  std::mutex mutex_;
  std::optional<MemberBits> bits_;
  size_t members_in_bits_ = 0;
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
  if (is_narrow_integer(type_) && table_->bits()) return table_->bits()->contains(values, found);
  const std::vector<uint32_t> numbers = table_->index.find(values);
  for (size_t row = 0; row < rows; ++row) found[row] = numbers[row] != ValueIndex::kAbsent;
}

}  // namespace varve
