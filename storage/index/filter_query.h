// storage/index/filter_query.h: what a Bloom filter must hold if a condition is true of any of its rows.
//
// Every filter serves =, IN, has, hasAny, hasAll and a comparison of an element or a map's value. Those of tokens and
// n-grams also serve LIKE, match, startsWith, endsWith, hasToken and multiSearchAny. Pure.
#pragma once

#include <optional>
#include <vector>

#include "expr/expression.h"
#include "storage/index/bloom_filter.h"

namespace varve {

// The filter has all the items of at least one of these.
using FilterQuery = std::vector<FilterItems>;

// Nothing if the summary's filter says nothing about `condition`, whose inputs are numbered as the summary's are.
std::optional<FilterQuery> make_filter_query(const Summary& summary, const Expression& condition);

}  // namespace varve
