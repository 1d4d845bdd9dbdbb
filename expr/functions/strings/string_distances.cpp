// How far apart two strings are.
#include <algorithm>
#include <numeric>

#include "expr/functions/families.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

using Letters = std::u32string;

Letters bytes_of(std::string_view text) { return {text.begin(), text.end()}; }

Letters code_points_of(std::string_view text) {
  Letters letters;
  for (std::string_view rest = text; !rest.empty();) {
    const CodePoint point = decode_code_point(rest);
    if (point.bytes == 0) {
      throw Error(ErrorCode::BAD_ARGUMENTS, "{} is not valid UTF-8. Repair it with toValidUTF8", quote_excerpt(text));
    }
    letters += point.value;
    rest.remove_prefix(point.bytes);
  }
  return letters;
}

// These measures take time for every pair of letters.
void require_comparable(const Letters& left, const Letters& right) {
  constexpr size_t kMaxPairs = size_t{1} << 28;
  if (left.size() * right.size() <= kMaxPairs) return;
  throw Error(ErrorCode::TOO_LARGE_STRING_SIZE,
              "Strings of {} and {} characters are too long to compare; the product may be {}. Compare shorter pieces",
              left.size(), right.size(), kMaxPairs);
}

// With kSwaps, exchanging two neighbours is one edit too.
template <bool kSwaps>
uint64_t edit_distance(const Letters& left, const Letters& right) {
  require_comparable(left, right);
  std::vector<uint32_t> current(right.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  std::vector<uint32_t> previous = current;
  std::vector<uint32_t> before_previous = current;
  for (size_t i = 1; i <= left.size(); ++i) {
    std::swap(before_previous, previous);
    std::swap(previous, current);
    current[0] = i;
    for (size_t j = 1; j <= right.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (left[i - 1] != right[j - 1])});
      if (kSwaps && i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        current[j] = std::min(current[j], before_previous[j - 2] + 1);
      }
    }
  }
  return current.back();
}

uint64_t hamming_distance(std::string_view left, std::string_view right) noexcept {
  uint64_t distance = std::max(left.size(), right.size());
  for (size_t i = 0; i < std::min(left.size(), right.size()); ++i) distance -= left[i] == right[i];
  return distance;
}

Letters distinct(Letters letters) {
  std::ranges::sort(letters);
  letters.erase(std::unique(letters.begin(), letters.end()), letters.end());
  return letters;
}

double jaccard_index(const Letters& left, const Letters& right) {
  const size_t in_either = distinct(left + right).size();
  const size_t in_both = distinct(left).size() + distinct(right).size() - in_either;
  return in_either == 0 ? 0 : static_cast<double>(in_both) / static_cast<double>(in_either);
}

// Against an empty string it is the other's length, as in ClickHouse.
double jaro_similarity(const Letters& left, const Letters& right) {
  if (left.empty() || right.empty()) return static_cast<double>(left.size() + right.size());
  require_comparable(left, right);
  const size_t reach = std::max<size_t>(std::max(left.size(), right.size()) / 2, 1) - 1;
  std::vector<bool> is_matched(right.size());
  Letters matches;
  for (size_t i = 0; i < left.size(); ++i) {
    for (size_t j = i - std::min(i, reach); j < std::min(i + reach + 1, right.size()); ++j) {
      if (is_matched[j] || left[i] != right[j]) continue;
      is_matched[j] = true;
      matches += left[i];
      break;
    }
  }
  if (matches.empty()) return 0;
  double out_of_order = 0;
  for (size_t j = 0, next = 0; j < right.size(); ++j) out_of_order += is_matched[j] && right[j] != matches[next++];
  const auto count = static_cast<double>(matches.size());
  const double shares = count / static_cast<double>(left.size()) + count / static_cast<double>(right.size());
  return 1.0 / 3 * (shares + (count - out_of_order / 2) / count);
}

double jaro_winkler_similarity(const Letters& left, const Letters& right) {
  constexpr double kLeastRewarded = 0.7;
  constexpr ptrdiff_t kLongestPrefix = 4;
  const double similarity = jaro_similarity(left, right);
  const ptrdiff_t prefix = std::min(std::ranges::mismatch(left, right).in1 - left.begin(), kLongestPrefix);
  return similarity > kLeastRewarded ? similarity + static_cast<double>(prefix) * 0.1 * (1 - similarity) : similarity;
}

template <auto kMeasure, auto kLetters = bytes_of>
auto measure(std::string_view left, std::string_view right) {
  return kMeasure(kLetters(left), kLetters(right));
}

void soundex(std::string& out, std::string_view text) noexcept {
  constexpr std::string_view kSounds = "01230120022455012623010202";  // Of A to Z.
  constexpr size_t kLength = 4;
  char last_sound = '0';
  for (const char byte : text) {
    if (!ascii::is_letter(byte)) continue;
    const char sound = kSounds[ascii::upper(byte) - 'A'];
    if (out.empty()) {
      out += ascii::upper(byte);
    } else if (sound != '0' && sound != last_sound) {
      out += sound;
    }
    last_sound = sound;
  }
  out.resize(kLength, '0');
}

}  // namespace

void register_string_distances(FunctionRegistry& registry) {
  registry.add({.name = "editDistance",
                .aliases = {"levenshteinDistance"},
                .summary = "The fewest bytes to insert, delete or replace to turn one string into another.",
                .example = {"editDistance('marl', 'marble')", "2"},
                .bind = row_function<measure<edit_distance<false>>>()});
  registry.add({.name = "editDistanceUTF8",
                .aliases = {"levenshteinDistanceUTF8"},
                .summary = "Like editDistance, by code points.",
                .example = {"editDistanceUTF8('löss', 'loss')", "1"},
                .bind = row_function<measure<edit_distance<false>, code_points_of>>()});
  registry.add({.name = "damerauLevenshteinDistance",
                .summary = "Like editDistance, and swapping two neighbours is one edit.",
                .example = {"damerauLevenshteinDistance('silt', 'slit')", "1"},
                .bind = row_function<measure<edit_distance<true>>>()});
  registry.add({.name = "byteHammingDistance",
                .aliases = {"mismatches"},
                .summary = "The number of positions at which two strings differ.",
                .example = {"byteHammingDistance('silt', 'salty')", "2"},
                .bind = row_function<hamming_distance>()});
  registry.add({.name = "stringJaccardIndex",
                .summary = "The share of all distinct bytes that both strings have.",
                .example = {"stringJaccardIndex('abc', 'bcd')", "0.5"},
                .bind = row_function<measure<jaccard_index>>()});
  registry.add({.name = "stringJaccardIndexUTF8",
                .summary = "Like stringJaccardIndex, by code points.",
                .example = {"stringJaccardIndexUTF8('åä', 'å')", "0.5"},
                .bind = row_function<measure<jaccard_index, code_points_of>>()});
  registry.add({.name = "jaroSimilarity",
                .summary = "Jaro's similarity of two strings, from 0 to 1.",
                .example = {"round(jaroSimilarity('silt', 'slit'), 3)", "0.917"},
                .bind = row_function<measure<jaro_similarity>>()});
  registry.add({.name = "jaroWinklerSimilarity",
                .summary = "Like jaroSimilarity, with a reward for a common start.",
                .example = {"round(jaroWinklerSimilarity('silt', 'slit'), 3)", "0.925"},
                .bind = row_function<measure<jaro_winkler_similarity>>()});
  registry.add({.name = "soundex",
                .ignores_case = true,
                .summary = "A code that English names share if they sound alike.",
                .example = {"soundex('Rupert')", "R163"},
                .bind = row_function<soundex>()});
}

}  // namespace varve
