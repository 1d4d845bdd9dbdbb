#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "core/hash.h"
#include "core/simd.h"
#include "storage/encoding/bit_packing.h"
#include "storage/encoding/integers.h"

namespace varve {
namespace {

// What decoding costs beyond unpacking, in the bits of storage that would be a fair price for avoiding it.
constexpr double kPriceOfRun = 4;
constexpr double kPriceOfException = 3;
constexpr double kPriceOfDelta = 1.5;
constexpr double kPriceOfLookup = 2.5;
constexpr double kPriceOfCounting = 3;
constexpr double kPriceOfScaling = 1;
constexpr double kBitsOfNestedArray = 8 * kStripeBytes;

constexpr size_t kFewValues = 16;
constexpr size_t kMostDictionaryEntries = 8192;

template <typename T>
struct Frame {
  T base = 0;
  uint8_t bits = 0;
};

// Distances are measured from the first value as signed numbers, which finds a narrow frame on either side of zero.
template <typename T>
VARVE_SIMD Frame<T> find_frame(const T* values, size_t count) {
  using Signed = std::make_signed_t<T>;
  Signed low = 0;
  Signed high = 0;
  for (size_t i = 0; i < count; ++i) {
    const auto distance = static_cast<Signed>(values[i] - values[0]);
    low = std::min(low, distance);
    high = std::max(high, distance);
  }
  return {static_cast<T>(values[0] + low), static_cast<uint8_t>(std::bit_width(static_cast<T>(high - low)))};
}

template <typename T>
VARVE_SIMD size_t count_unequal(const T* left, const T* right, size_t count) {
  uint32_t unequal = 0;
  for (size_t i = 0; i < count; ++i) unequal += left[i] != right[i];
  return unequal;
}

template <typename T>
VARVE_SIMD size_t count_others(const T* values, size_t count, T usual) {
  uint32_t others = 0;
  for (size_t i = 0; i < count; ++i) others += values[i] != usual;
  return others;
}

template <typename T>
VARVE_SIMD void subtract_neighbours(const T* __restrict values, size_t count, T* __restrict differences) {
  for (size_t i = 0; i < count; ++i) differences[i] = values[i + 1] - values[i];
}

template <typename T>
std::vector<Frame<T>> find_frames(std::span<const T> values) {
  std::vector<Frame<T>> frames;
  for (size_t start = 0; start < values.size(); start += kFrameValues) {
    frames.push_back(find_frame(values.data() + start, std::min(kFrameValues, values.size() - start)));
  }
  return frames;
}

template <typename T>
size_t packed_size(const std::vector<Frame<T>>& frames, size_t count) {
  size_t bytes = 0;
  for (size_t i = 0; i < frames.size(); ++i) {
    bytes += sizeof(T) + 1 + packed_bytes<T>(std::min(kFrameValues, count - i * kFrameValues), frames[i].bits);
  }
  return bytes;
}

// The value that most of a sample has, if it has one.
template <typename T>
T guess_majority(std::span<const T> values) {
  T leader = 0;
  size_t lead = 0;
  for (size_t i = 0; i < values.size(); i += (values.size() / 64) | 1) {
    if (lead == 0) leader = values[i];
    lead += values[i] == leader ? 1 : -1;
  }
  return leader;
}

template <typename T>
struct Distinct {
  std::vector<T> entries;
  std::vector<uint16_t> codes;
};

// Gives up beyond `most` distinct values, or as soon as the first values show almost no repeats.
template <typename T>
std::optional<Distinct<T>> find_distinct(std::span<const T> values, size_t most) {
  constexpr size_t kTrialValues = 512;
  const int slot_bits = std::bit_width(most) + 2;
  std::vector<uint16_t> slots(size_t{1} << slot_bits);  // An entry's code plus one.
  Distinct<T> distinct{.codes = std::vector<uint16_t>(values.size())};
  for (size_t i = 0; i < values.size(); ++i) {
    if (i == kTrialValues && distinct.entries.size() > kTrialValues * 15 / 16) return std::nullopt;
    size_t slot = mix_hash(0, values[i]) >> (64 - slot_bits);
    while (slots[slot] != 0 && distinct.entries[slots[slot] - 1] != values[i]) slot = (slot + 1) & (slots.size() - 1);
    if (slots[slot] == 0) {
      if (distinct.entries.size() == most) return std::nullopt;
      distinct.entries.push_back(values[i]);
      slots[slot] = distinct.entries.size();
    }
    distinct.codes[i] = slots[slot] - 1;
  }
  return distinct;
}

template <typename T>
void encode(std::span<const T> values, int depth, std::string& out);

// Weighs the schemes for one array that is not constant, and writes the cheapest.
template <typename T>
class ArrayEncoder {
 public:
  ArrayEncoder(std::span<const T> values, int depth, std::string& out)
      : values_(values), count_(values.size()), depth_(depth), bytes_(out), out_(out), frames_(find_frames(values)) {}

  void write(size_t runs) {
    const size_t packed = packed_size(frames_, count_);
    if (packed < values_.size_bytes()) scheme_ = IntegerScheme::packed;
    cost_ = 8.0 * std::min(packed, values_.size_bytes());
    width_ = cost_ / count_;
    if (depth_ < kDeepestIntegerNesting && count_ > kFewValues) {
      weigh(IntegerScheme::runs, runs * (width_ + gap_bits(runs) + kPriceOfRun));
      weigh_sparse();
      weigh_delta();
      weigh_scaled();
      weigh_counting();
      weigh_dictionary();
    }
    out_.fixed(scheme_);
    switch (scheme_) {
      case IntegerScheme::packed: return write_packed();
      case IntegerScheme::delta: return write_delta();
      case IntegerScheme::runs: return write_runs(runs);
      case IntegerScheme::sparse: return write_sparse();
      case IntegerScheme::dictionary: return write_dictionary();
      case IntegerScheme::scaled: return write_scaled();
      case IntegerScheme::counting: return write_counting();
      default: return out_.bytes({reinterpret_cast<const char*>(values_.data()), values_.size_bytes()});
    }
  }

 private:
  // The width of the distances between `marks` random rows.
  double gap_bits(size_t marks) const { return std::bit_width(count_ / marks) + 2; }

  void weigh(IntegerScheme scheme, double cost) {
    if (cost + kBitsOfNestedArray >= cost_) return;
    scheme_ = scheme;
    cost_ = cost + kBitsOfNestedArray;
  }

  void weigh_sparse() {
    usual_ = guess_majority(values_);
    others_ = count_others(values_.data(), count_, usual_);
    weigh(IntegerScheme::sparse, others_ * (width_ + gap_bits(others_) + kPriceOfException));
  }

  void weigh_delta() {
    if (cost_ <= count_ * kPriceOfDelta) return;
    differences_ = Buffer::allocate_for<T>(count_ - 1);
    subtract_neighbours(values_.data(), count_ - 1, differences_.as<T>());
    const size_t bytes = packed_size(find_frames<T>({differences_.as<T>(), count_ - 1}), count_ - 1);
    weigh(IntegerScheme::delta, 8.0 * bytes + count_ * kPriceOfDelta);
  }

  // A common step shrinks whatever scheme comes after it.
  void weigh_scaled() {
    using Signed = std::make_signed_t<T>;
    for (size_t i = 1; i < count_ && step_ != 1; ++i) {
      const T distance = values_[i] - values_[0];
      const T magnitude = static_cast<Signed>(distance) < 0 ? -distance : distance;
      if (step_ == 0 || magnitude % step_ != 0) step_ = std::gcd(step_, magnitude);
    }
    if (static_cast<Signed>(step_) <= 1) return;
    const double share_saved = (std::bit_width(step_) - 1) / width_;
    weigh(IntegerScheme::scaled, cost_ * std::max(0.0, 1 - share_saved) + count_ * kPriceOfScaling);
  }

  // A dictionary's codes look like this: each new entry takes the next number.
  void weigh_counting() {
    const auto sample = values_.first(std::min<size_t>(count_, 256));
    size_t counted = 0;
    T highest = 0;
    for (const T value : sample) {
      counted += value == static_cast<T>(highest + 1);
      highest = std::max(highest, value);
    }
    weigh(IntegerScheme::counting,
          count_ * (1 + kPriceOfCounting + width_ * (sample.size() - counted) / sample.size()));
  }

  void weigh_dictionary() {
    // The most entries that could still win.
    const auto cost_with = [&](size_t entries) {
      return entries * width_ + count_ * (std::bit_width(entries - 1) + kPriceOfLookup);
    };
    size_t most = std::min(kMostDictionaryEntries, count_);
    while (most > 1 && cost_with(most) >= cost_ * 7 / 8) most = most * 3 / 4;
    if (most < 2) return;
    distinct_ = find_distinct(values_, most);
    if (distinct_) weigh(IntegerScheme::dictionary, cost_with(distinct_->entries.size()));
  }

  template <typename Nested>
  void write_nested(const Nested* values, size_t count) {
    encode<Nested>({values, count}, depth_ + 1, bytes_);
  }

  void write_packed() {
    for (size_t i = 0; i < frames_.size(); ++i) {
      const auto [base, bits] = frames_[i];
      const size_t count = std::min(kFrameValues, count_ - i * kFrameValues);
      out_.fixed(base);
      out_.fixed(bits);
      const size_t start = bytes_.size();
      bytes_.resize(start + packed_bytes<T>(count, bits));
      pack_bits(values_.data() + i * kFrameValues, count, base, bits, bytes_.data() + start);
    }
  }

  void write_delta() {
    out_.fixed(values_[0]);
    write_nested(differences_.as<T>(), count_ - 1);
  }

  void write_runs(size_t runs) {
    std::vector<uint32_t> lengths(runs);  // At first, where each run ends.
    std::vector<T> heads(runs);
    const T* values = values_.data();
    for (size_t i = 1, run = 0; i < count_; ++i) {
      lengths[run] = i;
      run += values[i] != values[i - 1];
    }
    lengths.back() = count_;
    for (size_t run = 0; run < runs; ++run) heads[run] = values[lengths[run] - 1];
    std::adjacent_difference(lengths.begin(), lengths.end(), lengths.begin());
    out_.varint(runs);
    write_nested(heads.data(), runs);
    write_nested(lengths.data(), runs);
  }

  void write_sparse() {
    std::vector<uint32_t> gaps(others_ + 1);  // At first, the rows themselves.
    std::vector<T> others(others_);
    const T* values = values_.data();
    const T usual = usual_;
    for (size_t i = 0, found = 0; i < count_; ++i) {
      gaps[found] = i;
      found += values[i] != usual;
    }
    for (size_t i = 0; i < others.size(); ++i) others[i] = values[gaps[i]];
    std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());
    out_.fixed(usual);
    out_.varint(others_);
    write_nested(others.data(), others_);
    write_nested(gaps.data(), others_);
  }

  void write_dictionary() {
    out_.varint(distinct_->entries.size());
    write_nested(distinct_->entries.data(), distinct_->entries.size());
    write_nested(distinct_->codes.data(), count_);
  }

  void write_counting() {
    std::vector<uint8_t> is_next(count_);
    std::vector<T> others(count_);
    size_t found = 0;
    T highest = 0;
    for (size_t i = 0; i < count_; ++i) {
      const T value = others[found] = values_[i];
      is_next[i] = value == static_cast<T>(highest + 1);
      found += !is_next[i];
      highest = std::max(highest, value);
    }
    out_.varint(found);
    write_nested(is_next.data(), count_);
    write_nested(others.data(), found);
  }

  void write_scaled() {
    using Signed = std::make_signed_t<T>;
    std::vector<T> steps(count_);
    for (size_t i = 0; i < count_; ++i) {
      steps[i] = static_cast<Signed>(values_[i] - values_[0]) / static_cast<Signed>(step_);
    }
    out_.fixed(values_[0]);
    out_.fixed(step_);
    write_nested(steps.data(), count_);
  }

  const std::span<const T> values_;
  const size_t count_;
  const int depth_;
  std::string& bytes_;
  ByteWriter out_;

  IntegerScheme scheme_ = IntegerScheme::plain;
  double cost_ = 0;   // In bits.
  double width_ = 0;  // Of a value, when packed.

  // What weighing found out, for writing.
  const std::vector<Frame<T>> frames_;
  T usual_ = 0;
  size_t others_ = 0;
  Buffer differences_;
  T step_ = 0;
  std::optional<Distinct<T>> distinct_;
};

template <typename T>
void encode(std::span<const T> values, int depth, std::string& out) {
  const size_t changes = values.empty() ? 0 : count_unequal(values.data(), values.data() + 1, values.size() - 1);
  if (changes > 0) return ArrayEncoder<T>(values, depth, out).write(changes + 1);
  ByteWriter writer(out);
  writer.fixed(IntegerScheme::constant);
  writer.fixed(values.empty() ? T{0} : values[0]);
}

}  // namespace

template <typename T>
void encode_integers(std::span<const T> values, std::string& out) {
  encode(values, 0, out);
}

template void encode_integers(std::span<const uint8_t>, std::string&);
template void encode_integers(std::span<const uint16_t>, std::string&);
template void encode_integers(std::span<const uint32_t>, std::string&);
template void encode_integers(std::span<const uint64_t>, std::string&);

}  // namespace varve
