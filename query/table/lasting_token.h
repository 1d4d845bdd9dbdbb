// query/table/lasting_token.h: deduplication tokens for writers that may come back days later, such as `varve load`.
//
// A table keeps its last 10,000 of these apart from the others. Time does not end them, and neither does deleting rows;
// TRUNCATE does. The hash of such a token starts with a mark, so that whatever stores hashes can tell them apart.
#pragma once

#include <string>
#include <string_view>

namespace varve {

inline constexpr std::string_view kLastingTokenPrefix = "lasting:";
inline constexpr std::string_view kLastingMark = "000000000000";

inline bool has_lasting_mark(std::string_view hash) { return hash.starts_with(kLastingMark); }
inline std::string with_lasting_mark(std::string hash) { return hash.replace(0, kLastingMark.size(), kLastingMark); }

}  // namespace varve
