#include "expr/functions/arrays/bitmaps.h"

#include <algorithm>

#include "core/types/dispatch.h"
#include "expr/aggregates/state/bitmap.h"
#include "expr/functions/arrays/access.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

using bitmap::Members;
using MemberSpan = std::span<const uint64_t>;

Type bitmap_of(const Type& member) { return Type::aggregate_function("groupBitmap", {}, {member}); }

// A constant bitmap may be large and meet many batches, so it is decoded once, when the call is bound.
class BitmapArgument {
 public:
  BitmapArgument(const CallSite& call, size_t index) : index_(index) {
    call.require(index, bitmap::is_bitmap_type(call.type(index)), "a bitmap");
    member_type_ = call.type(index).fields()[0].plain();
    if (!call.is_constant(index)) return;
    constant_ = std::make_shared<Members>();
    bitmap::load_value(call.constant(index).string(), *constant_);
  }

  const Type& member_type() const { return member_type_; }

  const Members& read(const Batch& batch, size_t row, Members& scratch) const {
    if (constant_) return *constant_;
    bitmap::load_value(RowReader<std::string_view>(batch[index_])[row], scratch);
    return scratch;
  }

 private:
  size_t index_;
  Type member_type_;
  std::shared_ptr<Members> constant_;
};

// Calls add_row(members of argument 1, row, results) for each row.
template <typename AddRow>
BoundFunction over_bitmaps(const BitmapArgument& bitmaps, const Type& result, const AddRow& add_row) {
  const auto kernel = [=](const Batch& batch) {
    VectorBuilder results(batch.result_type, batch.rows);
    Members scratch;
    for (size_t row = 0; row < batch.rows; ++row) add_row(bitmaps.read(batch, row, scratch), batch, row, results);
    return results.finish();
  };
  return {.result_type = result, .kernel = kernel, .can_throw = true, .is_costly = true};
}

void append_bitmap(MemberSpan members, VectorBuilder& results) {
  std::string bytes;
  ByteWriter out(bytes);
  bitmap::save(members, out);
  results.append_string(bytes);
}

BoundFunction bind_build(CallSite& call) {
  call.require_count(1);
  const Type member = element_type(call, 0).plain();
  call.require(0, bitmap::is_member_type(element_type(call, 0)), "an array of integers of up to 64 bits");
  const auto kernel = [](const Batch& batch) {
    const ArrayReader arrays(batch[0]);
    const std::vector<uint64_t> bits = bitmap::bits_of(arrays.elements().flatten());
    VectorBuilder results(batch.result_type, batch.rows);
    Members members;
    for (size_t row = 0; row < batch.rows; ++row) {
      members.assign(bits.begin() + arrays.begin(row), bits.begin() + arrays.end(row));
      std::ranges::sort(members);
      members.erase(std::ranges::unique(members).begin(), members.end());
      append_bitmap(members, results);
    }
    return results.finish();
  };
  return {.result_type = bitmap_of(member), .kernel = kernel, .is_costly = true};
}

BoundFunction bind_to_array(CallSite& call) {
  call.require_count(1);
  const BitmapArgument bitmaps(call, 0);
  return over_bitmaps(bitmaps, Type::array(bitmaps.member_type()),
                      [](const Members& members, const Batch&, size_t, VectorBuilder& results) {
                        VectorBuilder& elements = results.elements();
                        require_element_count(elements.size() + members.size());
                        dispatch_width(elements.type().width(), [&]<typename T>() {
                          for (const uint64_t member : members) elements.append(static_cast<T>(member));
                        });
                        results.end_row();
                      });
}

Bind bind_measure(uint64_t (*measure)(const Members& members, size_t width)) {
  return [=](CallSite& call) {
    call.require_count(1);
    const BitmapArgument bitmaps(call, 0);
    const size_t width = bitmaps.member_type().width();
    return over_bitmaps(bitmaps, TypeId::uint64,
                        [=](const Members& members, const Batch&, size_t, VectorBuilder& results) {
                          results.append(measure(members, width));
                        });
  };
}

uint64_t cardinality(const Members& members, size_t) { return members.size(); }
uint64_t greatest(const Members& members, size_t) { return members.empty() ? 0 : members.back(); }
uint64_t least(const Members& members, size_t width) {
  if (members.empty()) return width == 8 ? UINT64_MAX : UINT32_MAX;
  return members.front();
}

BoundFunction bind_contains(CallSite& call) {
  call.require_count(2);
  const BitmapArgument bitmaps(call, 0);
  call.require(1, bitmap::is_member_type(call.type(1)), "an integer of up to 64 bits");
  call.convert(1, TypeId::uint64);
  return over_bitmaps(
      bitmaps, TypeId::uint8, [](const Members& members, const Batch& batch, size_t row, VectorBuilder& results) {
        results.append<uint8_t>(std::ranges::binary_search(members, RowReader<uint64_t>(batch[1])[row]));
      });
}

Bind bind_subset(MemberSpan (*subset)(MemberSpan members, uint64_t first, uint64_t second)) {
  return [=](CallSite& call) {
    call.require_count(3);
    const BitmapArgument bitmaps(call, 0);
    for (const size_t index : {1, 2}) {
      call.require(index, call.type(index).is_unsigned() && call.type(index).width() <= 8, "an unsigned integer");
      call.convert(index, TypeId::uint64);
    }
    return over_bitmaps(bitmaps, bitmap_of(bitmaps.member_type()),
                        [=](const Members& members, const Batch& batch, size_t row, VectorBuilder& results) {
                          const RowReader<uint64_t> firsts(batch[1]);
                          const RowReader<uint64_t> seconds(batch[2]);
                          append_bitmap(subset(members, firsts[row], seconds[row]), results);
                        });
  };
}

size_t count_below(MemberSpan members, uint64_t bound) {
  return std::ranges::lower_bound(members, bound) - members.begin();
}
MemberSpan from_offset(MemberSpan members, uint64_t offset, uint64_t limit) {
  const MemberSpan rest = members.subspan(std::min(offset, members.size()));
  return rest.first(std::min(limit, rest.size()));
}
MemberSpan from_member(MemberSpan members, uint64_t start, uint64_t limit) {
  return from_offset(members, count_below(members, start), limit);
}
MemberSpan in_range(MemberSpan members, uint64_t start, uint64_t end) {
  return from_member(members.first(count_below(members, end)), start, UINT64_MAX);
}

using Operation = Members (*)(const Members& left, const Members& right);

// Searches the larger side, so that a small bitmap in each row is quick against a large constant.
Members in_both(const Members& left, const Members& right) {
  constexpr size_t kMuchLarger = 32;
  if (left.size() > right.size()) return in_both(right, left);
  Members result;
  if (left.size() * kMuchLarger > right.size()) {
    std::ranges::set_intersection(left, right, std::back_inserter(result));
  } else {
    std::ranges::copy_if(left, std::back_inserter(result),
                         [&](uint64_t member) { return std::ranges::binary_search(right, member); });
  }
  return result;
}

template <const auto& kAlgorithm>
Members merged_by(const Members& left, const Members& right) {
  Members result;
  kAlgorithm(left, right, std::back_inserter(result));
  return result;
}

BitmapArgument second_bitmap(const CallSite& call, const BitmapArgument& first) {
  call.require_count(2);
  BitmapArgument second(call, 1);
  call.require(1, second.member_type() == first.member_type(), "a bitmap of the same integer type as argument 1");
  return second;
}

Bind bind_operation(Operation operation) {
  return [=](CallSite& call) {
    const BitmapArgument lefts(call, 0);
    const BitmapArgument rights = second_bitmap(call, lefts);
    return over_bitmaps(lefts, bitmap_of(lefts.member_type()),
                        [=](const Members& left, const Batch& batch, size_t row, VectorBuilder& results) {
                          Members scratch;
                          append_bitmap(operation(left, rights.read(batch, row, scratch)), results);
                        });
  };
}

// How many members each of two bitmaps has, and how many they share.
struct Sizes {
  uint64_t left, right, both;
};
using FromSizes = uint64_t (*)(Sizes sizes);

Bind bind_from_sizes(TypeId result, FromSizes compute) {
  return [=](CallSite& call) {
    const BitmapArgument lefts(call, 0);
    const BitmapArgument rights = second_bitmap(call, lefts);
    return over_bitmaps(lefts, result,
                        [=](const Members& left, const Batch& batch, size_t row, VectorBuilder& results) {
                          Members scratch;
                          const Members& right = rights.read(batch, row, scratch);
                          results.append_value(compute({left.size(), right.size(), in_both(left, right).size()}));
                        });
  };
}

}  // namespace

void register_bitmaps(FunctionRegistry& registry) {
  const auto add = [&](const std::string& name, std::string summary, std::string_view more_arguments,
                       const std::string& result, Bind bind) {
    std::string call = fmt::format("{}(bitmapBuild([1, 5, 7]){})", name, more_arguments);
    if (result.starts_with('[') && name != "bitmapToArray") call = fmt::format("bitmapToArray({})", call);
    registry.add({.name = name,
                  .summary = std::move(summary),
                  .example = {call, result},
                  .bind = std::move(bind),
                  .keeps_low_cardinality = false});
  };
  registry.add({.name = "bitmapBuild",
                .summary = "The set of an array's integers, as groupBitmapState gives it.",
                .example = {"toTypeName(bitmapBuild([1, 5]))", "AggregateFunction(groupBitmap, UInt8)"},
                .bind = bind_build});
  add("bitmapToArray", "The members in ascending order, with the negative ones last.", "", "[1,5,7]", bind_to_array);
  add("bitmapCardinality", "Counts the members.", "", "3", bind_measure(cardinality));
  add("bitmapMin", "The least member, as an unsigned number.", "", "1", bind_measure(least));
  add("bitmapMax", "The greatest member, as an unsigned number.", "", "7", bind_measure(greatest));
  add("bitmapContains", "Whether an integer is a member.", ", 5", "1", bind_contains);
  add("bitmapSubsetInRange", "The members from a start to before an end.", ", 1, 7", "[1,5]", bind_subset(in_range));
  add("bitmapSubsetLimit", "So many members from a start.", ", 2, 1", "[5]", bind_subset(from_member));
  add("subBitmap", "So many members from a position, which counts from 0.", ", 2, 1", "[7]", bind_subset(from_offset));

  constexpr std::string_view kOther = ", bitmapBuild([5, 9])";
  add("bitmapHasAny", "Whether two bitmaps share a member.", kOther, "1",
      bind_from_sizes(TypeId::uint8, [](Sizes sizes) -> uint64_t { return sizes.both > 0; }));
  add("bitmapHasAll", "Whether the first bitmap has every member of the second.", kOther, "0",
      bind_from_sizes(TypeId::uint8, [](Sizes sizes) -> uint64_t { return sizes.both == sizes.right; }));

  const auto add_pair = [&](const std::string& name, std::string_view which, const std::string& result,
                            Operation operation, FromSizes count) {
    add(name, fmt::format("The members of {}.", which), kOther, result, bind_operation(operation));
    add(name + "Cardinality", fmt::format("Counts the members of {}.", which), kOther,
        std::to_string(std::ranges::count(result, ',') + 1), bind_from_sizes(TypeId::uint64, count));
  };
  add_pair("bitmapAnd", "both bitmaps", "[5]", in_both, [](Sizes sizes) { return sizes.both; });
  add_pair("bitmapOr", "either bitmap", "[1,5,7,9]", merged_by<std::ranges::set_union>,
           [](Sizes sizes) { return sizes.left + sizes.right - sizes.both; });
  add_pair("bitmapXor", "just one of two bitmaps", "[1,7,9]", merged_by<std::ranges::set_symmetric_difference>,
           [](Sizes sizes) { return sizes.left + sizes.right - 2 * sizes.both; });
  add_pair("bitmapAndnot", "the first bitmap that the second lacks", "[1,7]", merged_by<std::ranges::set_difference>,
           [](Sizes sizes) { return sizes.left - sizes.both; });
}

}  // namespace varve
