#include "expr/aggregates/state/bitmap.h"

#include "core/error.h"
#include "core/types/dispatch.h"

namespace varve::bitmap {
namespace {

enum class Layout : uint8_t { no_rows, distances };

}  // namespace

void save(std::span<const uint64_t> members, ByteWriter& out) {
  out.fixed(Layout::distances);
  out.varint(members.size());
  uint64_t before = 0;
  for (const uint64_t member : members) {
    out.varint(member - before);
    before = member;
  }
}

void save_no_rows(ByteWriter& out) { out.fixed(Layout::no_rows); }

bool load(ByteReader& in, Members& members) {
  members.clear();
  const auto layout = in.fixed<Layout>();
  if (layout == Layout::no_rows) return false;
  if (layout != Layout::distances) {
    throw Error(ErrorCode::INCORRECT_DATA, "A bitmap has the unknown layout {}", static_cast<int>(layout));
  }
  members.resize(in.count());
  for (size_t i = 0; i < members.size(); ++i) {
    members[i] = in.varint();
    if (i == 0) continue;
    members[i] += members[i - 1];
    if (members[i] <= members[i - 1]) throw Error(ErrorCode::INCORRECT_DATA, "The members of a bitmap do not ascend");
  }
  return true;
}

void load_value(std::string_view bytes, Members& members) {
  if (bytes.empty()) return members.clear();
  ByteReader in(bytes);
  load(in, members);
}

std::vector<uint64_t> bits_of(const Vector& integers) {
  return dispatch_width(integers.type().width(), [&]<typename T>() {
    return std::vector<uint64_t>(integers.values<T>().begin(), integers.values<T>().end());
  });
}

bool is_member_type(const Type& type) { return type.is_integer() && type.width() <= 8 && !type.is_nullable(); }

bool is_bitmap_type(const Type& type) {
  return type.id() == TypeId::aggregate_function && type.function_name() == "groupBitmap" &&
         type.fields().size() == 1 && is_member_type(type.fields()[0]);
}

}  // namespace varve::bitmap
