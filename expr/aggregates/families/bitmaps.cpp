// Aggregates whose state is a bitmap: groupBitmap of integers, and groupBitmapOr, And and Xor of other bitmaps.
#include <pdqsort.h>

#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_list.h"
#include "expr/aggregates/state/bitmap.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

enum class Operation : uint8_t { unite, intersect, toggle };

// New members are appended, and sorted in once they outnumber the others.
struct Pile {
  ArenaList<uint64_t> members;
  size_t settled;  // So many at the start are ascending and distinct.
  bool has_rows;
};

class GroupBitmap final : public TypedAggregate<GroupBitmap, Pile> {
 public:
  explicit GroupBitmap(Operation operation) : TypedAggregate(TypeId::uint64), operation_(operation) {}

  auto adder(std::span<const Vector> arguments, Arena& arena) const {
    const Vector& column = arguments[0];
    const bool of_integers = column.type().is_integer();
    return [=, this, &arena, members = of_integers ? bitmap::bits_of(column) : bitmap::Members()](Pile& pile,
                                                                                                  size_t row) mutable {
      if (of_integers) return take(pile, {&members[row], 1}, arena);
      bitmap::load_value(column.values<StringRef>()[row].view(), members);
      take(pile, members, arena);
    };
  }
  void combine(Pile& pile, Pile& other, Arena& arena) const {
    settle(other);
    if (other.has_rows) take(pile, other.members.items(), arena);
  }
  void result(Pile& pile, VectorBuilder& results) const {
    settle(pile);
    results.append<uint64_t>(pile.settled);
  }
  void save(const Pile& pile, ByteWriter& out) const {
    if (!pile.has_rows) return bitmap::save_no_rows(out);
    bitmap::Members members(pile.members.items().begin(), pile.members.items().end());
    members.resize(sort_in(members, pile.settled));
    bitmap::save(members, out);
  }
  void load(Pile& pile, ByteReader& in, Arena& arena) const {
    if (bitmap::Members members; bitmap::load(in, members)) take(pile, members, arena);
  }

 private:
  // `members` are ascending and distinct.
  void take(Pile& pile, std::span<const uint64_t> members, Arena& arena) const {
    constexpr size_t kFewMembers = 64;
    if (operation_ == Operation::intersect && pile.has_rows) return keep_only(pile, members);
    pile.members.append(members, arena);
    if (!pile.has_rows) pile.settled = members.size();
    pile.has_rows = true;
    if (pile.members.size() > 2 * pile.settled + kFewMembers) settle(pile);
  }

  static void keep_only(Pile& pile, std::span<const uint64_t> members) {
    pile.settled = 0;
    auto next = members.begin();
    for (const uint64_t member : pile.members.items()) {
      while (next != members.end() && *next < member) ++next;
      if (next != members.end() && *next == member) pile.members[pile.settled++] = member;
    }
    pile.members.truncate(pile.settled);
  }

  void settle(Pile& pile) const {
    pile.settled = sort_in(pile.members.items(), pile.settled);
    pile.members.truncate(pile.settled);
  }

  // Returns how many members are left.
  size_t sort_in(std::span<uint64_t> members, size_t settled) const {
    if (settled == members.size()) return settled;
    pdqsort(members.begin() + settled, members.end());
    std::ranges::inplace_merge(members, members.begin() + settled);
    size_t kept = 0;
    for (const uint64_t member : members) {
      if (kept == 0 || members[kept - 1] != member) {
        members[kept++] = member;
      } else if (operation_ == Operation::toggle) {
        --kept;
      }
    }
    return kept;
  }

  Operation operation_;
};

}  // namespace

void register_bitmap_aggregates(AggregateDefinitions& registry) {
  registry.push_back({.name = "groupBitmap",
                      .summary = "Counts the distinct integers exactly. Its state is a bitmap.",
                      .example = {"groupBitmap(number % 3)", "3"},
                      .bind = [](const AggregateSite& site) {
                        site.require(0, bitmap::is_member_type(site.arguments[0]), "an integer of up to 64 bits");
                        return std::make_shared<GroupBitmap>(Operation::unite);
                      }});
  const auto add = [&](const std::string& name, std::string_view which, const char* result, Operation operation) {
    registry.push_back(
        {.name = name,
         .summary = fmt::format("Counts the integers in {} of the bitmaps. Its state is a bitmap.", which),
         .example = {name + "(bitmapBuild([number % 2, 7]))", result},
         .state_is_argument = true,
         .bind = [operation](const AggregateSite& site) {
           site.require(0, bitmap::is_bitmap_type(site.arguments[0]), "a bitmap");
           return std::make_shared<GroupBitmap>(operation);
         }});
  };
  add("groupBitmapOr", "any", "3", Operation::unite);
  add("groupBitmapAnd", "all", "1", Operation::intersect);
  add("groupBitmapXor", "an odd number", "2", Operation::toggle);
}

}  // namespace varve
