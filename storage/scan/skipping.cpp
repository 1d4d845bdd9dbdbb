#include "storage/scan/skipping.h"

#include <algorithm>

#include "expr/evaluator.h"
#include "storage/index/filter_query.h"
#include "storage/index/summary.h"
#include "storage/scan/column_ids.h"
#include "storage/scan/pruning.h"

namespace varve {
namespace {

class BoundsTest final : public SkipTest {
 public:
  explicit BoundsTest(PrunerPtr pruner) : pruner_(std::move(pruner)) {}

  bool may_match(const PartReader& part, size_t granule) override {
    if (std::exchange(part_, &part) != &part) outcomes_ = pruner_->judge(part);
    return (outcomes_[granule] & kMayBeTrue) != 0;
  }

 private:
  const PrunerPtr pruner_;
  const PartReader* part_ = nullptr;
  std::vector<Outcomes> outcomes_;
};

// Judges a whole row group at a time, from the summary's blocks for that group.
class GroupTest : public SkipTest {
 public:
  GroupTest(const TableSchema& schema, const Summary& summary) : schema_(schema), summary_(summary) {}

  bool may_match(const PartReader& part, size_t granule) final {
    if (std::exchange(part_, &part) != &part) {
      segments_ = part.summary_segments(schema_, summary_);
      group_.reset();
    }
    if (!segments_) return true;
    const PartReader::Granule& wanted = part.granules()[granule];
    if (std::exchange(group_, wanted.group) != wanted.group) {
      try {
        matches_ = judge((*segments_)[wanted.group]);
      } catch (const Error&) {
        part.base().rethrow_with_path();
      }
    }
    return (matches_ >> wanted.place_in_group & 1) != 0;
  }

 protected:
  const Summary& summary() const { return summary_; }
  Buffer read(const BlockRef& block) const {
    return open_block(part_->base().read_bytes(block.offset, block.size), block);
  }

 private:
  virtual GranuleMask judge(const std::vector<BlockRef>& blocks) = 0;

  const TableSchema& schema_;
  const Summary& summary_;
  const PartReader* part_ = nullptr;
  const SegmentBlocks* segments_ = nullptr;
  std::optional<uint32_t> group_;
  GranuleMask matches_ = 0;
};

class FilterTest final : public GroupTest {
 public:
  FilterTest(const TableSchema& schema, const Summary& summary, FilterQuery query)
      : GroupTest(schema, summary), query_(std::move(query)) {}

 private:
  GranuleMask judge(const std::vector<BlockRef>& blocks) override {
    std::vector<Buffer> pages(blocks.size());
    GranuleMask with_any = 0;
    for (const FilterItems& items : query_) {
      auto with_all = static_cast<GranuleMask>(~with_any);
      for (auto item = items.begin(); item != items.end() && with_all != 0; ++item) {
        const size_t page = page_of(*item, pages.size());
        if (!pages[page]) pages[page] = read(blocks[page]);
        with_all &= granules_with(*item, pages[page].view(), summary().probes);
      }
      with_any |= with_all;
    }
    return with_any;
  }

  const FilterQuery query_;
};

// Evaluates the condition itself on each granule's distinct values.
class SetTest final : public GroupTest {
 public:
  SetTest(const TableSchema& schema, const Summary& summary, const ExpressionPtr& condition, ColumnId member)
      : GroupTest(schema, summary), filter_(condition, {&member, 1}) {}

 private:
  GranuleMask judge(const std::vector<BlockRef>& blocks) override {
    const auto [values, counts] = read_sets(read(blocks[0]).view(), summary().expression->type());
    if (values.size() == 0) return kAllGranules;
    const Rows passing = filter_.select({{values}, values.size()});
    GranuleMask matches = 0;
    for (uint32_t granule = 0, begin = 0; granule < counts.size(); begin += counts[granule++]) {
      const auto first = std::ranges::lower_bound(passing, begin);
      if (counts[granule] == 0 || (first != passing.end() && *first < begin + counts[granule])) matches |= 1 << granule;
    }
    return matches;
  }

  RowFilter filter_;
};

class Junction final : public SkipTest {
 public:
  Junction(std::vector<SkipTestPtr> terms, bool is_or) : terms_(std::move(terms)), is_or_(is_or) {}

  bool may_match(const PartReader& part, size_t granule) override {
    const auto matches = [&](const SkipTestPtr& term) { return term->may_match(part, granule); };
    return is_or_ ? std::ranges::any_of(terms_, matches) : std::ranges::all_of(terms_, matches);
  }

 private:
  const std::vector<SkipTestPtr> terms_;
  const bool is_or_;
};

// A null term is one that may match anywhere.
SkipTestPtr junction(std::vector<SkipTestPtr> terms, bool is_or) {
  const bool has_unknown = std::erase(terms, nullptr) > 0;
  if (terms.empty() || (is_or && has_unknown)) return nullptr;
  return terms.size() == 1 ? std::move(terms[0]) : std::make_unique<Junction>(std::move(terms), is_or);
}

SkipTestPtr bounds_test(PrunerPtr pruner) { return pruner ? std::make_unique<BoundsTest>(std::move(pruner)) : nullptr; }

// One value must meet all the conjuncts that are about the set's expression alone.
SkipTestPtr set_test(const TableSchema& schema, const Summary& summary, const Expressions& conjuncts) {
  const ExpressionPtr member = make_column(first_free_id(schema), summary.expression->type());
  Expressions served;
  for (const ExpressionPtr& conjunct : conjuncts) {
    const ExpressionPtr of_member = substitute(
        conjunct, [&](const ExpressionPtr& part) { return *part == *summary.expression ? member : nullptr; });
    if (columns_used(of_member) != std::vector{member->column_id()}) continue;
    if (!of_member->can_throw() && of_member->is_deterministic()) served.push_back(of_member);
  }
  if (served.empty()) return nullptr;
  return std::make_unique<SetTest>(schema, summary, make_conjunction(std::move(served)), member->column_id());
}

SkipTestPtr summary_test(const TableSchema& schema, const Summary& summary, const Expressions& conjuncts) {
  if (summary.kind == Summary::Kind::set) return set_test(schema, summary, conjuncts);
  std::vector<SkipTestPtr> terms;
  for (const ExpressionPtr& conjunct : conjuncts) {
    if (summary.kind == Summary::Kind::bounds) {
      terms.push_back(bounds_test(make_pruner(schema, conjunct, &summary)));
    } else if (std::optional<FilterQuery> query = make_filter_query(summary, *conjunct)) {
      terms.push_back(std::make_unique<FilterTest>(schema, summary, std::move(*query)));
    }
  }
  return junction(std::move(terms), false);
}

SkipTestPtr conjunction_test(const TableSchema& schema, const Expressions& conjuncts, std::set<std::string>& used);

// The columns' own bounds take part, since each choice must be ruled out, by them or by an index.
SkipTestPtr disjunction_test(const TableSchema& schema, const Expressions& choices, std::set<std::string>& used) {
  std::set<std::string> used_inside;
  std::vector<SkipTestPtr> terms;
  for (const ExpressionPtr& choice : choices) {
    std::vector<SkipTestPtr> ways;
    ways.push_back(bounds_test(make_pruner(schema, choice)));
    ways.push_back(conjunction_test(schema, split_conjuncts(choice), used_inside));
    terms.push_back(junction(std::move(ways), false));
  }
  SkipTestPtr test = used_inside.empty() ? nullptr : junction(std::move(terms), true);
  if (test) used.merge(used_inside);
  return test;
}

SkipTestPtr conjunction_test(const TableSchema& schema, const Expressions& conjuncts, std::set<std::string>& used) {
  std::vector<SkipTestPtr> terms;
  for (const Summary& summary : schema.summaries) {
    if (summary.index.empty()) continue;
    terms.push_back(summary_test(schema, summary, conjuncts));
    if (terms.back()) used.insert(summary.index);
  }
  for (const ExpressionPtr& conjunct : conjuncts) {
    if (conjunct->is_call("or")) terms.push_back(disjunction_test(schema, conjunct->arguments(), used));
  }
  return junction(std::move(terms), false);
}

}  // namespace

SkipTestPtr make_skip_test(const TableSchema& schema, const Expressions& conjuncts,
                           std::set<std::string>& indexes_used) {
  const bool has_indexes = schema.summaries.size() > schema.ttl_rules.size();
  return has_indexes ? conjunction_test(schema, conjuncts, indexes_used) : nullptr;
}

}  // namespace varve
