#include "storage/index/filter_query.h"

#include <algorithm>

#include "expr/functions/strings/text.h"
#include "expr/value_set.h"

namespace varve {
namespace {

// Looking up more values than this costs more than reading the column, and one of them matches falsely anyway.
constexpr size_t kMostAlternatives = 1000;

// The runs of plain text in a pattern, each of which every match contains.
std::vector<Fragment> fragments_of_like(std::string_view pattern) {
  std::vector<Fragment> fragments;
  for (size_t start = 0; start <= pattern.size();) {
    const size_t end = std::min(pattern.find_first_of("%_\\", start), pattern.size());
    fragments.push_back({pattern.substr(start, end - start), start == 0, end == pattern.size()});
    start = end + 1;  // An escaped character is left out like a wildcard.
  }
  return fragments;
}

// It reads only patterns without groups, classes, choices and escapes.
std::vector<Fragment> fragments_of_regex(std::string_view pattern) {
  std::vector<Fragment> fragments;
  if (pattern.find_first_of("([{|\\") != std::string_view::npos) return fragments;
  for (size_t start = 0; start < pattern.size();) {
    const size_t end = std::min(pattern.find_first_of(".^$+*?", start), pattern.size());
    std::string_view text = pattern.substr(start, end - start);
    const bool ends_optionally = end < pattern.size() && std::string_view("+*?").find(pattern[end]) != text.npos;
    if (ends_optionally && !text.empty()) text.remove_suffix(1);
    while (ends_optionally && !text.empty() && !is_ascii(text.substr(text.size() - 1))) text.remove_suffix(1);
    fragments.push_back({text, false, false});
    start = end + 1;
  }
  return fragments;
}

class QueryMaker {
 public:
  explicit QueryMaker(const Summary& summary)
      : summary_(summary),
        indexed_(*summary.expression),
        is_array_(indexed_.type().physical() == Physical::array),
        item_type_((is_array_ ? indexed_.type().element() : indexed_.type()).plain()) {}

  std::optional<FilterQuery> make(const Expression& condition) const {
    if (!condition.is_call()) return std::nullopt;
    const Expressions& arguments = condition.arguments();
    if (condition.set() && condition.is_call("in")) return of_membership(*arguments[0], *condition.set());
    if (arguments.size() != 2 || !arguments[1]->is_constant() || arguments[1]->value().is_null()) return std::nullopt;
    const Vector& constant = arguments[1]->constant();
    if (condition.is_call("equals")) return of_equality(*arguments[0], constant);
    if (*arguments[0] != indexed_) return std::nullopt;
    return is_array_ ? of_array_search(condition.name(), constant) : of_text_search(condition.name(), constant);
  }

 private:
  std::optional<FilterQuery> any_of(const Vector& values) const {
    if (values.type().plain() != item_type_ || values.size() > kMostAlternatives) return std::nullopt;
    FilterQuery query(values.size());
    for (size_t row = 0; row < values.size(); ++row) {
      if (values.is_null(row)) return std::nullopt;
      add_items_of_value(summary_, values, row, query[row]);
    }
    return query;
  }

  std::optional<FilterQuery> of_membership(const Expression& left, const ValueSet& set) const {
    if (set.has_null() || set.size() > kMostAlternatives) return std::nullopt;
    return of_equality(left, set.members());
  }

  std::optional<FilterQuery> of_equality(const Expression& left, const Vector& values) const {
    if (left == indexed_) return any_of(values);
    if (!is_array_ || !left.is_call("arrayElement") || values.type().plain() != left.type().plain()) {
      return std::nullopt;
    }
    // An element that is missing reads as the default, which the filter need not have.
    for (size_t row = 0; row < values.size(); ++row) {
      if (values.value(row) == left.type().plain().default_value()) return std::nullopt;
    }
    const ExpressionPtr& container = left.arguments()[0];
    const ExpressionPtr& key = left.arguments()[1];
    if (container->type().id() != TypeId::map) return *container == indexed_ ? any_of(values) : std::nullopt;
    if (*make_call("mapValues", {container}) == indexed_) return any_of(values);
    if (*make_call("mapKeys", {container}) == indexed_ && key->is_constant()) return any_of(key->constant());
    return std::nullopt;
  }

  std::optional<FilterQuery> of_array_search(std::string_view function, const Vector& constant) const {
    if (function == "has") return any_of(constant);
    if (constant.type().id() != TypeId::array) return std::nullopt;
    if (function == "hasAny") return any_of(constant.elements());
    const std::optional<FilterQuery> each = function == "hasAll" ? any_of(constant.elements()) : std::nullopt;
    if (!each) return std::nullopt;
    FilterItems all;
    for (const FilterItems& items : *each) all.insert(all.end(), items.begin(), items.end());
    return FilterQuery{std::move(all)};
  }

  FilterItems items_of(const std::vector<Fragment>& fragments) const {
    FilterItems items;
    for (const Fragment& fragment : fragments) add_items_of_fragment(summary_, fragment, items);
    return items;
  }

  std::optional<FilterQuery> of_text_search(std::string_view function, const Vector& constant) const {
    if (function == "multiSearchAny") return of_needles(constant.elements());
    if (constant.type().id() != TypeId::string) return std::nullopt;
    const std::string_view text = constant.values<StringRef>()[0].view();
    std::vector<Fragment> fragments;
    if (function == "like") fragments = fragments_of_like(text);
    if (function == "match") fragments = fragments_of_regex(text);
    if (function == "startsWith") fragments = {{text, true, false}};
    if (function == "endsWith") fragments = {{text, false, true}};
    if (function == "hasToken" && std::ranges::all_of(text, is_token_byte)) fragments = {{text}};
    return FilterQuery{items_of(fragments)};
  }

  std::optional<FilterQuery> of_needles(const Vector& needles) const {
    if (needles.type().id() != TypeId::string || needles.nulls()) return std::nullopt;
    FilterQuery query;
    for (const StringRef& needle : needles.values<StringRef>())
      query.push_back(items_of({{needle.view(), false, false}}));
    return query;
  }

  const Summary& summary_;
  const Expression& indexed_;
  const bool is_array_;
  const Type item_type_;
};

}  // namespace

std::optional<FilterQuery> make_filter_query(const Summary& summary, const Expression& condition) {
  std::optional<FilterQuery> query = QueryMaker(summary).make(condition);
  if (query && std::ranges::any_of(*query, &FilterItems::empty)) return std::nullopt;
  return query;
}

}  // namespace varve
