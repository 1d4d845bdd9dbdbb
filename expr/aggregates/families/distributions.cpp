// The shape of a distribution: its entropy, its main value, a histogram, skewness and kurtosis.
#include <cmath>

#include "core/error.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_map.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

using Arguments = std::span<const Vector>;

class Entropy final : public TypedAggregate<Entropy, ArenaMap> {
 public:
  Entropy() : TypedAggregate(TypeId::float64) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [&arena, bytes = RowBytes(arguments)](ArenaMap& counts, size_t row) mutable {
      ++count_of(counts, bytes[row], arena);
    };
  }
  void combine(ArenaMap& counts, const ArenaMap& other, Arena& arena) const {
    for (const ArenaMap::Entry& entry : other.entries()) count_of(counts, entry.key.view(), arena) += count_of(entry);
  }
  void result(const ArenaMap& counts, VectorBuilder& results) const {
    double total = 0;
    for (const ArenaMap::Entry& entry : counts.entries()) total += count_of(entry);
    double bits = 0;
    for (const ArenaMap::Entry& entry : counts.entries()) {
      const double share = count_of(entry) / total;
      bits -= share * std::log2(share);
    }
    results.append(bits);
  }
  void save(const ArenaMap& counts, ByteWriter& out) const {
    out.varint(counts.entries().size());
    for (const ArenaMap::Entry& entry : counts.entries()) {
      out.string(entry.key.view());
      out.varint(count_of(entry));
    }
  }
  void load(ArenaMap& counts, ByteReader& in, Arena& arena) const {
    for (size_t left = in.count(); left > 0; --left) {
      const std::string_view value = in.string();
      count_of(counts, value, arena) += in.varint();
    }
  }

 private:
  static uint64_t count_of(const ArenaMap::Entry& entry) { return load_unaligned<uint64_t>(entry.state); }
  static uint64_t& count_of(ArenaMap& counts, std::string_view value, Arena& arena) {
    char*& state = counts.find_or_add(value, arena);
    if (!state) state = reinterpret_cast<char*>(std::construct_at(arena.allocate_for<uint64_t>(1), 0));
    return *reinterpret_cast<uint64_t*>(state);
  }
};

struct Candidate {
  HeldBytes value;
  uint64_t lead;
};

// Boyer and Moore's majority vote. With `needs_all`, one other value ends the candidate's lead for good.
class Vote final : public TypedAggregate<Vote, Candidate> {
 public:
  Vote(const Type& result, bool needs_all) : TypedAggregate(result), needs_all_(needs_all) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, bytes = RowBytes(arguments)](Candidate& candidate, size_t row) mutable {
      vote(candidate, bytes[row], 1, arena);
    };
  }
  void combine(Candidate& candidate, const Candidate& other, Arena& arena) const {
    if (other.value.has_value()) vote(candidate, other.value.view(), other.lead, arena);
  }
  void result(const Candidate& candidate, VectorBuilder& results) const {
    if (!needs_all_) return candidate.value.append_to(results);
    if (candidate.lead == 0) return results.append_null();
    VectorBuilder value(results.type().plain(), 1);
    candidate.value.append_to(value);
    results.append_row(value.finish(), 0);
  }
  void save(const Candidate& candidate, ByteWriter& out) const {
    candidate.value.save(out);
    out.varint(candidate.lead);
  }
  void load(Candidate& candidate, ByteReader& in, Arena& arena) const {
    const std::optional<std::string_view> value = HeldBytes::read_saved(in);
    const uint64_t lead = in.varint();
    if (value) vote(candidate, *value, lead, arena);
  }

 private:
  void vote(Candidate& candidate, std::string_view value, uint64_t votes, Arena& arena) const {
    const bool has_value = candidate.value.has_value();
    const bool agrees = has_value && candidate.value.view() == value;
    if (needs_all_ && has_value) {
      if (!agrees || votes == 0) candidate.lead = 0;
    } else if (agrees) {
      candidate.lead += votes;
    } else if (has_value && candidate.lead >= votes) {
      candidate.lead -= votes;
    } else {
      candidate.value.assign(value, arena);
      candidate.lead = votes - candidate.lead;
    }
  }

  bool needs_all_;
};

AggregateFunctionPtr bind_single_value(const AggregateSite& site) {
  site.require(0, site.arguments[0].can_be_nullable(), "of a type that can be Nullable");
  return std::make_shared<Vote>(site.arguments[0].nullable(), true);
}

struct Bin {
  double mean;
  double weight;
};

struct Bins {
  ArenaList<Bin> list;
  double least, greatest;  // Of the values, if there are any.
};

// Ben-Haim and Tom-Tov, "A Streaming Parallel Decision Tree Algorithm", 2010: the closest bins are merged.
class Histogram final : public TypedAggregate<Histogram, Bins> {
 public:
  explicit Histogram(size_t most_bins)
      : TypedAggregate(Type::array(Type::tuple({TypeId::float64, TypeId::float64, TypeId::float64}))),
        most_bins_(most_bins) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, values = to_doubles(arguments[0])](Bins& bins, size_t row) {
      const double value = values.values<double>()[row];
      add_bin(bins, {value, 1}, value, value, arena);
    };
  }
  void combine(Bins& bins, const Bins& other, Arena& arena) const {
    for (const Bin& bin : other.list.items()) add_bin(bins, bin, other.least, other.greatest, arena);
  }
  void result(Bins& bins, VectorBuilder& results) const {
    shrink(bins.list, true);
    const std::span<Bin> list = bins.list.items();
    VectorBuilder& tuples = results.elements();
    for (size_t i = 0; i < list.size(); ++i) {
      const Bin& before = list[i == 0 ? i : i - 1];
      const Bin& after = list[std::min(i + 1, list.size() - 1)];
      tuples.field(0).append(i == 0 ? bins.least : std::midpoint(before.mean, list[i].mean));
      tuples.field(1).append(i + 1 == list.size() ? bins.greatest : std::midpoint(list[i].mean, after.mean));
      tuples.field(2).append((before.weight + 6 * list[i].weight + after.weight) / 8);  // Density is taken as linear.
      tuples.end_row();
    }
    results.end_row();
  }
  void save(const Bins& bins, ByteWriter& out) const {
    out.fixed(bins.least);
    out.fixed(bins.greatest);
    bins.list.save(out);
  }
  void load(Bins& bins, ByteReader& in, Arena& arena) const {
    const auto least = in.fixed<double>();
    const auto greatest = in.fixed<double>();
    for (size_t left = in.count(); left > 0; --left) add_bin(bins, in.fixed<Bin>(), least, greatest, arena);
  }

 private:
  void add_bin(Bins& bins, Bin bin, double least, double greatest, Arena& arena) const {
    if (!std::isfinite(bin.mean) || !(bin.weight >= 1 && bin.weight <= 0x1p64)) {
      throw Error(ErrorCode::INCORRECT_DATA, "histogram takes only finite numbers. Leave others out with isFinite()");
    }
    bins.least = bins.list.size() == 0 ? least : std::min(bins.least, least);
    bins.greatest = bins.list.size() == 0 ? greatest : std::max(bins.greatest, greatest);
    bins.list.push_back(bin, arena);
    if (bins.list.size() >= 2 * most_bins_) shrink(bins.list, false);
  }

  void shrink(ArenaList<Bin>& list, bool joins_equal) const {
    std::ranges::sort(list.items(), {}, &Bin::mean);
    while (list.size() > 1) {
      const auto gap = [&](size_t i) { return list[i + 1].mean - list[i].mean; };
      size_t closest = 0;
      for (size_t i = 1; i + 1 < list.size(); ++i) closest = gap(i) < gap(closest) ? i : closest;
      if (list.size() <= most_bins_ && !(joins_equal && gap(closest) == 0)) return;
      const Bin next = list[closest + 1];
      list[closest].weight += next.weight;
      list[closest].mean = std::lerp(list[closest].mean, next.mean, next.weight / list[closest].weight);
      std::ranges::copy(list.items().subspan(closest + 2), &list[closest + 1]);
      list.truncate(list.size() - 1);
    }
  }

  size_t most_bins_;
};

AggregateFunctionPtr bind_histogram(const AggregateSite& site) {
  constexpr uint64_t kMostBins = 250;
  site.require_numbers();
  const uint64_t bins = site.count_parameter(0, 0);
  if (bins > kMostBins) throw Error(ErrorCode::PARAMETER_OUT_OF_BOUND, "histogram has at most {} bins", kMostBins);
  return std::make_shared<Histogram>(bins);
}

// Sums of powers of the distances from the mean, merged as in Pébay's Sandia report SAND2008-6212.
struct CentralMoments {
  double count, mean, m2, m3, m4;

  void add(const CentralMoments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    const double total = count + other.count;
    const double a = count / total;
    const double b = other.count / total;
    const double d = other.mean - mean;
    const double between = d * d * count * b;
    m4 += other.m4 + d * d * (between * (a * a - a * b + b * b) + 6 * (a * a * other.m2 + b * b * m2)) +
          4 * d * (a * other.m3 - b * m3);
    m3 += other.m3 + d * (between * (a - b) + 3 * (a * other.m2 - b * m2));
    m2 += other.m2 + between;
    mean += d * b;
    count = total;
  }
};

class StandardMoment final : public TypedAggregate<StandardMoment, CentralMoments> {
 public:
  StandardMoment(const Type& result, int power, bool of_sample)
      : TypedAggregate(result), power_(power), of_sample_(of_sample) {}

  auto adder(Arguments arguments, Arena&) const {
    return [values = to_doubles(arguments[0])](CentralMoments& moments, size_t row) {
      moments.add({.count = 1, .mean = values.values<double>()[row]});
    };
  }
  void combine(CentralMoments& moments, const CentralMoments& other, Arena&) const { moments.add(other); }
  void result(const CentralMoments& moments, VectorBuilder& results) const {
    const double variance = moments.m2 / (moments.count - of_sample_);
    const double moment = (power_ == 3 ? moments.m3 : moments.m4) / moments.count;
    results.append_value(variance > 0 ? moment / std::pow(variance, power_ / 2.0) : NAN);
  }

 private:
  int power_;
  bool of_sample_;
};

}  // namespace

void register_distributions(AggregateDefinitions& registry) {
  registry.push_back({.name = "entropy",
                      .summary = "Gives Shannon's entropy of the values, in bits.",
                      .example = {"round(entropy(number % 2), 2)", "0.97"},
                      .arguments = {1, SIZE_MAX},
                      .bind = [](const AggregateSite&) { return std::make_shared<Entropy>(); }});
  registry.push_back(
      {.name = "histogram",
       .summary = "Gives up to N bins that adapt to the values, each with its ends and about its height.",
       .example = {"histogram(1)(number)", "[(0,4,5)]"},
       .parameters = {1, 1},
       .bind = bind_histogram});
  registry.push_back(
      {.name = "anyHeavy",
       .summary = "Gives the value of more than half of the rows, or else any value.",
       .example = {"anyHeavy(least(number, 2))", "2"},
       .bind = [](const AggregateSite& site) { return std::make_shared<Vote>(site.arguments[0], false); }});
  registry.push_back({.name = "singleValueOrNull",
                      .summary = "Gives the value if there is just one distinct value, or else NULL.",
                      .example = {"singleValueOrNull(number)", "NULL"},
                      .bind = bind_single_value});
  const auto add = [&](const std::string& name, int power, bool of_sample, const char* result) {
    registry.push_back({.name = name,
                        .summary = fmt::format("Gives the {} of a {}.", power == 3 ? "skewness" : "kurtosis",
                                               of_sample ? "sample" : "population"),
                        .example = {fmt::format("round({}(number * number), 2)", name), result},
                        .bind = [=](const AggregateSite& site) {
                          site.require_numbers();
                          const bool is_narrow = site.arguments[0].id() == TypeId::float32;
                          return std::make_shared<StandardMoment>(is_narrow ? TypeId::float32 : TypeId::float64, power,
                                                                  of_sample);
                        }});
  };
  add("skewPop", 3, false, "0.66");
  add("skewSamp", 3, true, "0.47");
  add("kurtPop", 4, false, "1.98");
  add("kurtSamp", 4, true, "1.27");
}

}  // namespace varve
