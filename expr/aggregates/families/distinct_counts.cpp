// Counts of distinct values, exact and approximate.
#include <cmath>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/types/dispatch.h"
#include "expr/aggregates/registry.h"
#include "expr/aggregates/state/arena_set.h"
#include "expr/aggregates/state/row_bytes.h"
#include "expr/aggregates/state/typed_aggregate.h"

namespace varve {
namespace {

using Arguments = std::span<const Vector>;

// The sets are scattered over memory, so each row's slot is fetched this many rows before its turn.
constexpr size_t kLookAhead = 16;

// Each row as one key of a set.
template <typename Key>
class RowKeys {
 public:
  RowKeys(Arguments arguments, size_t rows) : keys_(rows) {
    if constexpr (std::is_same_v<Key, uint64_t>) {
      dispatch_width(arguments[0].type().width(),
                     [&]<typename T>() { std::ranges::copy(arguments[0].values<T>(), keys_.begin()); });
    } else if (arguments.size() == 1 && arguments[0].type().physical() == Physical::string) {
      std::ranges::copy(arguments[0].values<StringRef>(), keys_.begin());
    } else {
      RowBytes bytes(arguments);
      for (size_t row = 0; row < rows; ++row) keys_[row] = arena_.store(bytes[row]);
    }
  }

  const Key& operator[](size_t row) const { return keys_[row]; }

 private:
  std::vector<Key> keys_;
  Arena arena_;
};

template <typename Key>
class ExactCount final : public TypedAggregate<ExactCount<Key>, ArenaSet<Key>> {
 public:
  using Set = ArenaSet<Key>;
  explicit ExactCount(uint64_t most) : TypedAggregate<ExactCount, Set>(TypeId::uint64), most_(most) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [this, &arena, keys = std::make_shared<RowKeys<Key>>(arguments, arguments[0].size())](Set& set, size_t row) {
      if (set.size() < most_) set.insert((*keys)[row], arena);
    };
  }

  void add(States states, Arguments arguments, Arena& arena) const override {
    const RowKeys<Key> keys(arguments, states.size());
    std::vector<uint64_t> hashes(states.size());
    for (size_t row = 0; row < states.size(); ++row) hashes[row] = Set::hash(keys[row]);
    for (size_t row = 0; row < states.size(); ++row) {
      if (const size_t ahead = row + kLookAhead; ahead < states.size())
        this->typed(states[ahead]).prefetch(hashes[ahead]);
      Set& set = this->typed(states[row]);
      if (set.size() < most_) set.insert(keys[row], hashes[row], arena);
    }
  }

  void combine(Set& set, Set& other, Arena& arena) const {
    if (set.size() < most_) set.merge(other, arena);
  }
  void result(const Set& set, VectorBuilder& results) const { results.append(std::min<uint64_t>(set.size(), most_)); }
  void save(const Set& set, ByteWriter& out) const { set.save(out); }
  void load(Set& set, ByteReader& in, Arena& arena) const { set.load(in, arena); }

 private:
  uint64_t most_;
};

AggregateFunctionPtr make_exact_count(const AggregateSite& site, uint64_t most) {
  const bool fits_a_word =
      site.arguments.size() == 1 && !site.arguments[0].is_nested() && site.arguments[0].width() <= 8;
  if (fits_a_word) return std::make_shared<ExactCount<uint64_t>>(most);
  return std::make_shared<ExactCount<StringRef>>(most);
}

using Hashes = ArenaSet<uint64_t>;

// The hashes whose lowest `skipped_bits` bits are zero. Each stands for 2^skipped_bits values.
struct Sample {
  Hashes hashes;
  uint64_t skipped_bits;

  void prefetch() const { hashes.prefetch(); }
};

// Adaptive sampling: exact up to 65,536 values, and within about 0.5% beyond. The result does not depend on the order
// of the rows. States are stored, so the hash is one that never changes.
class SampledCount final : public TypedAggregate<SampledCount, Sample> {
 public:
  SampledCount() : TypedAggregate(TypeId::uint64) {}

  auto adder(Arguments arguments, Arena& arena) const {
    return [&arena, bytes = RowBytes(arguments)](Sample& sample, size_t row) mutable {
      insert(sample, stable_hash(bytes[row]), arena);
    };
  }

  void add(States states, Arguments arguments, Arena& arena) const override {
    struct Candidate {
      Sample* sample;
      uint64_t hash;
    };
    RowBytes bytes(arguments);
    std::vector<Candidate> candidates(states.size());
    size_t count = 0;
    for (size_t row = 0; row < states.size(); ++row) {
      const Candidate candidate{&typed(states[row]), stable_hash(bytes[row])};
      candidates[count] = candidate;
      count += is_sampled(*candidate.sample, candidate.hash);
    }
    for (size_t i = 0; i < count; ++i) {
      if (const size_t ahead = i + kLookAhead; ahead < count)
        candidates[ahead].sample->hashes.prefetch(Hashes::hash(candidates[ahead].hash));
      insert(*candidates[i].sample, candidates[i].hash, arena);
    }
  }

  void combine(Sample& sample, Sample& other, Arena& arena) const {
    const bool other_is_base = other.skipped_bits != sample.skipped_bits ? other.skipped_bits > sample.skipped_bits
                                                                         : other.hashes.size() > sample.hashes.size();
    if (other_is_base) std::swap(sample, other);
    other.hashes.for_each([&](uint64_t hash) { insert(sample, hash, arena); });
  }

  void result(const Sample& sample, VectorBuilder& results) const {
    results.append<uint64_t>(sample.hashes.size() << sample.skipped_bits);
  }

  void save(const Sample& sample, ByteWriter& out) const {
    out.varint(sample.skipped_bits);
    sample.hashes.save(out);
  }

  void load(Sample& sample, ByteReader& in, Arena& arena) const {
    const uint64_t skipped_bits = std::min<uint64_t>(in.varint(), 63);
    if (skipped_bits > sample.skipped_bits) thin_out(sample, skipped_bits);
    const size_t count = in.count();
    sample.hashes.reserve(std::min(sample.hashes.size() + count, kMostHashes), arena);
    for (size_t i = 0; i < count; ++i) insert(sample, in.fixed<uint64_t>(), arena);
  }

 private:
  static constexpr size_t kMostHashes = 65536;

  static uint64_t stable_hash(std::string_view value) { return XXH3_64bits(value.data(), value.size()); }

  static bool is_sampled(const Sample& sample, uint64_t hash) {
    return (hash & ((uint64_t{1} << sample.skipped_bits) - 1)) == 0;
  }

  static void thin_out(Sample& sample, uint64_t skipped_bits) {
    sample.skipped_bits = skipped_bits;
    sample.hashes.retain([&](uint64_t hash) { return is_sampled(sample, hash); });
  }

  // A full sample is thinned before it takes more, so that its table never doubles for the sake of one hash.
  static void insert(Sample& sample, uint64_t hash, Arena& arena) {
    const uint64_t place = Hashes::hash(hash);
    while (is_sampled(sample, hash)) {
      if (sample.hashes.size() < kMostHashes) return void(sample.hashes.insert(hash, place, arena));
      if (sample.hashes.contains(hash, place)) return;
      thin_out(sample, sample.skipped_bits + 1);
    }
  }
};

}  // namespace

void register_distinct_counts(AggregateDefinitions& registry) {
  registry.push_back({.name = "uniqExact",
                      .summary = "Counts the distinct values exactly.",
                      .example = {"uniqExact(number % 3)", "3"},
                      .arguments = {1, SIZE_MAX},
                      .nulls = AggregateNulls::default_if_none,
                      .bind = [](const AggregateSite& site) { return make_exact_count(site, UINT64_MAX); }});
  registry.push_back({.name = "uniqUpTo",
                      .summary = "Counts the distinct values up to N, and gives N + 1 for more.",
                      .example = {"uniqUpTo(2)(number)", "3"},
                      .arguments = {1, SIZE_MAX},
                      .parameters = {0, 1},
                      .nulls = AggregateNulls::default_if_none,
                      .bind = [](const AggregateSite& site) {
                        const bool is_zero = !site.parameters.empty() && site.parameters[0] == Value(0);
                        return make_exact_count(site, is_zero ? 1 : site.count_parameter(0, 5) + 1);
                      }});
  for (const std::string name : {"uniq", "uniqCombined", "uniqCombined64", "uniqHLL12"}) {
    registry.push_back({.name = name,
                        .summary = "Counts the distinct values: exactly up to 65,536, and within about 0.5% beyond.",
                        .example = {name + "(number % 3)", "3"},
                        .arguments = {1, SIZE_MAX},
                        .parameters = {0, name.starts_with("uniqCombined") ? 1U : 0U},
                        .nulls = AggregateNulls::default_if_none,
                        .bind = [](const AggregateSite&) { return std::make_shared<SampledCount>(); }});
  }
}

}  // namespace varve
