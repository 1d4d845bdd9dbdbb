// The functions that exist only with OVER: ranks, and those that look at another row.
#include "query/operators/window/function.h"

#include <algorithm>
#include <array>

#include "core/text/strings.h"
#include "expr/aggregates/registry.h"
#include "expr/cast.h"

namespace varve {
namespace {

void require_count(const AggregateSite& site, size_t least, size_t most) {
  if (site.arguments.size() >= least && site.arguments.size() <= most) return;
  const std::string range = least == most ? std::to_string(least) : fmt::format("{} to {}", least, most);
  throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH, "The window function {} takes {} arguments, not {}",
              site.name, range, site.arguments.size());
}

// The values of an argument that counts rows.
Vector counts_of(const Vector& argument, std::string_view function, int64_t least) {
  Vector counts = cast(argument, TypeId::int64).flatten();
  if (std::ranges::any_of(counts.values<int64_t>(), [least](int64_t count) { return count < least; })) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The count of rows given to {} must be at least {}", function, least);
  }
  return counts;
}

template <typename T, typename Rank>
Vector rank_rows(const WindowRows& rows, Rank rank) {
  Vector ranks = Vector::allocate(std::is_integral_v<T> ? TypeId::uint64 : TypeId::float64, rows.size());
  for (size_t row = 0; row < rows.size(); ++row) ranks.mutable_values<T>()[row] = rank(rows, row);
  return ranks;
}

uint64_t row_number(const WindowRows& rows, size_t row) { return row - rows.partition(row).begin + 1; }
uint64_t rank(const WindowRows& rows, size_t row) { return rows.peers(row).begin - rows.partition(row).begin + 1; }
uint64_t dense_rank(const WindowRows& rows, size_t row) {
  return rows.peer_group(row) - rows.peer_group(rows.partition(row).begin) + 1;
}
double percent_rank(const WindowRows& rows, size_t row) {
  return (rank(rows, row) - 1) / std::max<double>(1, rows.partition(row).size() - 1);
}
double cumulative_share(const WindowRows& rows, size_t row) {
  return static_cast<double>(rows.peers(row).end - rows.partition(row).begin) / rows.partition(row).size();
}

template <auto kRank>
WindowFunction bind_rank(const AggregateSite& site) {
  using T = std::invoke_result_t<decltype(kRank), const WindowRows&, size_t>;
  require_count(site, 0, 0);
  return {std::is_integral_v<T> ? TypeId::uint64 : TypeId::float64,
          [](const WindowInput& input) { return rank_rows<T>(input.rows, kRank); }};
}

template <auto kPlace>
WindowFunction bind_place(const AggregateSite& site) {
  WindowFunction function = bind_rank<kPlace>(site);
  function.is_place_in_order = true;
  return function;
}

// The first buckets are one row larger where the rows do not divide evenly.
uint64_t bucket_of(size_t position, size_t rows, size_t buckets) {
  const size_t small = rows / buckets;
  const size_t in_large_buckets = rows % buckets * (small + 1);
  if (position < in_large_buckets) return position / (small + 1) + 1;
  return rows % buckets + (position - in_large_buckets) / small + 1;
}

WindowFunction bind_ntile(const AggregateSite& site) {
  require_count(site, 1, 1);
  site.require(0, site.arguments[0].is_integer(), "an integer");
  return {TypeId::uint64, [](const WindowInput& input) {
            const Vector buckets = counts_of(input.arguments[0], "ntile", 1);
            return rank_rows<uint64_t>(input.rows, [&](const WindowRows& rows, size_t row) {
              return bucket_of(row_number(rows, row) - 1, rows.partition(row).size(), buckets.values<int64_t>()[row]);
            });
          }};
}

enum class Reach { back, forward, from_frame_start };

// Each row's value from another row, or its default where that lies outside its frame or partition.
Vector look_up(const WindowInput& input, const Type& type, Reach reach, bool within_frame) {
  const size_t size = input.rows.size();
  const auto argument_or = [&](size_t index, const Type& wanted, const Value& fallback) {
    return index < input.arguments.size() ? input.arguments[index] : Vector::constant(wanted, fallback, size);
  };
  const bool is_nth = reach == Reach::from_frame_start;
  const Vector offsets = counts_of(argument_or(1, TypeId::int64, 1), is_nth ? "nth_value" : "lag or lead", is_nth);
  const std::array choices = {input.arguments[0], cast(argument_or(2, type, type.default_value()), type)};
  const std::vector<RowRange> frames = within_frame ? input.rows.frames(input.frame) : std::vector<RowRange>();

  std::vector<uint32_t> picked(size);
  for (size_t row = 0; row < size; ++row) {
    const RowRange range = within_frame ? frames[row] : input.rows.partition(row);
    const int64_t offset = std::min<int64_t>(offsets.values<int64_t>()[row], UINT32_MAX);
    const int64_t target = is_nth ? range.begin + offset - 1 : row + (reach == Reach::back ? -offset : offset);
    picked[row] = target >= range.begin && target < range.end ? target : size + row;
  }
  return concatenate(type, choices).take(picked);
}

template <Reach kReach, bool kWithinFrame>
WindowFunction bind_look_up(const AggregateSite& site) {
  kReach == Reach::from_frame_start ? require_count(site, 2, 2) : require_count(site, 1, 3);
  const Type type = site.arguments[0].low_cardinality(false);
  if (site.arguments.size() > 1) site.require(1, site.arguments[1].is_integer(), "an integer");
  if (site.arguments.size() > 2) require_castable(site.arguments[2], type);
  return {type, [type](const WindowInput& input) { return look_up(input, type, kReach, kWithinFrame); }};
}

struct Definition {
  std::string_view name;
  WindowFunction (*bind)(const AggregateSite&);
};

constexpr auto kDefinitions = std::to_array<Definition>({
    {"row_number", bind_place<row_number>},
    {"rank", bind_place<rank>},
    {"dense_rank", bind_rank<dense_rank>},
    {"denseRank", bind_rank<dense_rank>},
    {"percent_rank", bind_rank<percent_rank>},
    {"percentRank", bind_rank<percent_rank>},
    {"cume_dist", bind_rank<cumulative_share>},
    {"ntile", bind_ntile},
    {"lag", bind_look_up<Reach::back, false>},
    {"lead", bind_look_up<Reach::forward, false>},
    {"lagInFrame", bind_look_up<Reach::back, true>},
    {"leadInFrame", bind_look_up<Reach::forward, true>},
    {"nth_value", bind_look_up<Reach::from_frame_start, true>},
});

const Definition* find_definition(std::string_view name) {
  const auto* found =
      std::ranges::find_if(kDefinitions, [&](const Definition& each) { return equals_ignoring_case(each.name, name); });
  return found == kDefinitions.end() ? nullptr : found;
}

}  // namespace

bool is_place_in_order(const WindowFunction& function) { return function.is_place_in_order; }

bool is_window_function(std::string_view name) { return find_definition(name) != nullptr; }

WindowFunctionPtr bind_window_function(std::string_view name, const std::vector<Value>& parameters,
                                       const std::vector<Type>& arguments) {
  if (const Definition* definition = find_definition(name)) {
    if (!parameters.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "The window function {} takes no parameters", name);
    return std::make_shared<WindowFunction>(definition->bind({name, parameters, arguments}));
  }
  const AggregateFunctionPtr aggregate = bind_aggregate(name, parameters, arguments);
  const auto compute = [aggregate](const WindowInput& input) { return aggregate_over_frames(*aggregate, input); };
  return std::make_shared<WindowFunction>(WindowFunction{aggregate->result_type(), compute});
}

Type result_type(const WindowFunction& function) { return function.result_type; }

}  // namespace varve
