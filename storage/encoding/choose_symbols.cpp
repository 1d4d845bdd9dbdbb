// Symbols grow over a few rounds. Each round encodes a sample with the last round's symbols, counts how often each
// symbol and each adjacent pair occurs, and keeps those that cover the most text.
#include <pdqsort.h>

#include <algorithm>
#include <bitset>

#include "core/hash.h"
#include "storage/encoding/symbols.h"

namespace varve {
namespace {

// Less text gets a smaller sample and fewer rounds, so that choosing costs a small share of encoding.
constexpr size_t kTextPerSampledByte = 24;
constexpr size_t kLeastSampleBytes = 3 * 1024;
constexpr size_t kFullSampleBytes = 24 * 1024;
constexpr size_t kLeastRounds = 5;
constexpr size_t kFullRounds = 8;

constexpr size_t kLongestSampledPiece = 256;
constexpr uint32_t kLeastPairCount = 3;

// A token is a symbol's code, or 256 plus a byte that had to be escaped.
constexpr size_t kTokens = 512;

struct Candidate {
  Symbol symbol;
  uint64_t gain = 0;
};

std::vector<StringRef> sample_of(std::span<const StringRef> strings, size_t sample_bytes) {
  std::vector<StringRef> sample;
  size_t bytes = 0;
  for (size_t draw = 0; draw < strings.size() && bytes < sample_bytes; ++draw) {
    const uint64_t random = mix_hash(0, draw);
    const std::string_view text = strings[(random >> 32) * strings.size() >> 32].view();
    const size_t pieces = text.size() / kLongestSampledPiece + 1;
    bytes += sample.emplace_back(text.substr(random % pieces * kLongestSampledPiece, kLongestSampledPiece)).size();
  }
  return sample;
}

class TokenCounts {
 public:
  void count(std::string_view codes, std::span<const uint32_t> code_counts) {
    std::fill(singles_.begin(), singles_.end(), 0);
    for (const uint32_t pair : seen_pairs_) pairs_[pair] = 0;
    seen_pairs_.clear();

    const auto* next = reinterpret_cast<const uint8_t*>(codes.data());
    for (const uint32_t code_count : code_counts) {
      size_t previous = kTokens;
      for (const uint8_t* const end = next + code_count; next < end; ++next) {
        const size_t token = *next == kEscapeCode ? 256 + *++next : *next;
        ++singles_[token];
        if (previous != kTokens) count_pair(previous * kTokens + token);
        previous = token;
      }
    }
  }

  std::vector<Candidate> candidates(std::span<const Symbol> symbols, bool with_pairs) const {
    const auto symbol_of = [&](size_t token) { return token < 256 ? symbols[token] : Symbol{token - 256, 1}; };
    std::vector<Candidate> result;
    for (size_t token = 0; token < kTokens; ++token) {
      if (singles_[token] == 0) continue;
      // A byte without a symbol takes two codes and slows the decoder, so it weighs more than its size.
      constexpr uint64_t kWeightOfByte = 3;
      const Symbol symbol = symbol_of(token);
      result.push_back({symbol, singles_[token] * (symbol.size == 1 ? kWeightOfByte : symbol.size)});
    }
    if (!with_pairs) return result;
    for (const uint32_t pair : seen_pairs_) {
      const Symbol first = symbol_of(pair / kTokens);
      const Symbol second = symbol_of(pair % kTokens);
      if (pairs_[pair] < kLeastPairCount || first.size == Symbol::kMostBytes) continue;
      const uint8_t size = std::min<size_t>(first.size + second.size, Symbol::kMostBytes);
      result.push_back({{first.bytes | second.bytes << 8 * first.size, size}, uint64_t{pairs_[pair]} * size});
    }
    return result;
  }

 private:
  void count_pair(uint32_t pair) {
    if (pairs_[pair]++ == 0) seen_pairs_.push_back(pair);
  }

  std::vector<uint32_t> singles_ = std::vector<uint32_t>(kTokens);
  std::vector<uint16_t> pairs_ = std::vector<uint16_t>(kTokens * kTokens);
  std::vector<uint32_t> seen_pairs_;
};

std::vector<Symbol> best_of(std::vector<Candidate> candidates) {
  const auto identity = [](const Candidate& candidate) {
    return std::pair(candidate.symbol.bytes, candidate.symbol.size);
  };
  const auto is_better = [&](const Candidate& left, const Candidate& right) {
    return left.gain != right.gain ? left.gain > right.gain : identity(left) < identity(right);
  };
  // With some to spare, for those whose slot is taken.
  constexpr size_t kShortlist = 2 * kMostSymbols;
  if (candidates.size() > kShortlist) {
    std::nth_element(candidates.begin(), candidates.begin() + kShortlist, candidates.end(), is_better);
    candidates.resize(kShortlist);
  }
  pdqsort(candidates.begin(), candidates.end(), is_better);

  std::vector<Symbol> symbols;
  std::bitset<SymbolEncoder::kSlots> taken_slots;
  for (const auto& [symbol, gain] : candidates) {
    if (symbols.size() == kMostSymbols) break;
    if (symbol.size > 1 && symbol.bytes >> 8 * (symbol.size - 1) == SymbolEncoder::kFiller) continue;
    if (symbol.size > 2) {
      if (taken_slots[SymbolEncoder::slot_of(symbol)]) continue;
      taken_slots.set(SymbolEncoder::slot_of(symbol));
    }
    symbols.push_back(symbol);
  }
  return symbols;
}

}  // namespace

std::vector<Symbol> choose_symbols(std::span<const StringRef> strings) {
  size_t text_bytes = 0;
  for (const StringRef& text : strings) text_bytes += text.size();
  const size_t sample_bytes = std::clamp(text_bytes / kTextPerSampledByte, kLeastSampleBytes, kFullSampleBytes);
  const size_t rounds = kLeastRounds + (kFullRounds - kLeastRounds) * sample_bytes / kFullSampleBytes;
  const std::vector<StringRef> sample = sample_of(strings, sample_bytes);
  std::vector<Symbol> symbols;
  TokenCounts counts;
  std::string codes;
  std::vector<uint32_t> code_counts;
  for (size_t round = 1; round <= rounds; ++round) {
    // The early rounds only have to find the direction, which part of the sample shows.
    const size_t sampled = (sample.size() * round + rounds - 1) / rounds;
    SymbolEncoder(symbols).encode(std::span(sample).first(sampled), codes, code_counts);
    counts.count(codes, code_counts);
    symbols = best_of(counts.candidates(symbols, round < rounds));
  }
  return symbols;
}

}  // namespace varve
