// Splitting strings into arrays.
#include <algorithm>

#include "core/text/ascii.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/regex.h"
#include "expr/functions/strings/substring_search.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

// Takes the pieces of one string, up to a limit.
class Pieces {
 public:
  Pieces(VectorBuilder& elements, uint64_t limit) : elements_(elements), room_(limit) {}

  // False once no more are wanted.
  bool add(std::string_view piece) {
    if (room_ == 0) return false;
    elements_.append_string(piece);
    return --room_ > 0;
  }

 private:
  VectorBuilder& elements_;
  uint64_t room_;
};

using Split = std::function<void(std::string_view text, Pieces pieces)>;

// The argument after the text, if there is one, is the most pieces to give.
BoundFunction split_argument(const CallSite& call, size_t index, const Split& split) {
  call.require_string(index);
  const int64_t limit = index + 1 < call.size() ? call.constant_integer(index + 1) : 0;
  const auto kernel = [=](const Batch& batch) {
    const RowReader<std::string_view> texts(batch[index]);
    return collect_pieces(batch, [&](size_t row, VectorBuilder& elements) {
      split(texts[row], Pieces(elements, limit > 0 ? limit : UINT64_MAX));
    });
  };
  return {.result_type = string_array_type(), .kernel = kernel, .is_costly = true};
}

void split_into_bytes(std::string_view text, Pieces pieces) {
  for (const char& byte : text) pieces.add({&byte, 1});
}

BoundFunction bind_split_by_string(CallSite& call) {
  call.require_count(2, 3);
  const std::string separator = call.constant_string(0);
  if (separator.empty()) return split_argument(call, 1, split_into_bytes);
  return split_argument(call, 1, [separator](std::string_view text, Pieces pieces) {
    for (size_t place = 0; (place = find_substring(text, separator)) != std::string_view::npos;) {
      if (!pieces.add(text.substr(0, place))) return;
      text.remove_prefix(place + separator.size());
    }
    pieces.add(text);
  });
}

BoundFunction bind_split_by_char(CallSite& call) {
  call.require_count(2, 3);
  if (call.constant_string(0).size() != 1) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "The separator of splitByChar must be one byte. Use splitByString");
  }
  return bind_split_by_string(call);
}

BoundFunction bind_split_by_regex(CallSite& call) {
  call.require_count(2, 3);
  const auto regex = std::make_shared<const Regex>(call.constant_string(0));
  if (regex->is_empty()) return split_argument(call, 1, split_into_bytes);
  return split_argument(call, 1, [regex](std::string_view text, Pieces pieces) {
    const char* start = text.begin();
    for (RegexSearch search(*regex, text); search.next() && !search.group(0).empty(); start = search.group(0).end()) {
      if (!pieces.add({start, search.group(0).begin()})) return;
    }
    pieces.add({start, text.end()});
  });
}

// The pieces are the runs of bytes that `belongs` accepts.
Bind bind_runs(bool (*belongs)(char)) {
  return [=](CallSite& call) {
    call.require_count(1, 2);
    return split_argument(call, 0, [=](std::string_view text, Pieces pieces) {
      for (const char* start = text.begin(); (start = std::find_if(start, text.end(), belongs)) != text.end();) {
        const char* end = std::find_if_not(start, text.end(), belongs);
        pieces.add({start, end});
        start = end;
      }
    });
  };
}

BoundFunction bind_ngrams(CallSite& call) {
  call.require_count(2);
  call.require_string(0);
  const int64_t length = call.constant_integer(1);
  if (length < 1) throw Error(ErrorCode::BAD_ARGUMENTS, "The length for ngrams must be at least 1, not {}", length);
  const auto kernel = [=](const Batch& batch) {
    const RowReader<std::string_view> texts(batch[0]);
    return collect_pieces(batch, [&](size_t row, VectorBuilder& elements) {
      for (std::string_view rest = texts[row]; code_point_offset(rest, length - 1) < rest.size();
           rest.remove_prefix(code_point_offset(rest, 1))) {
        elements.append_string(rest.substr(0, code_point_offset(rest, length)));
      }
    });
  };
  return {.result_type = string_array_type(), .kernel = kernel, .is_costly = true};
}

}  // namespace

void register_string_splitting(FunctionRegistry& registry) {
  registry.add({.name = "splitByChar",
                .summary = "The pieces between the places of a byte. A third argument is the most to give.",
                .example = {"splitByChar(',', 'a,b,,c')", "['a','b','','c']"},
                .bind = bind_split_by_char});
  registry.add({.name = "splitByString",
                .summary = "The pieces between the places of a string.",
                .example = {"splitByString(', ', 'a, b')", "['a','b']"},
                .bind = bind_split_by_string});
  registry.add({.name = "splitByRegexp",
                .summary = "The pieces between the matches of a regular expression.",
                .example = {"splitByRegexp('[0-9]+', 'a12b')", "['a','b']"},
                .bind = bind_split_by_regex});
  registry.add({.name = "splitByWhitespace",
                .summary = "The pieces between runs of white space.",
                .example = {"splitByWhitespace(' a,  b')", "['a,','b']"},
                .bind = bind_runs([](char byte) { return !ascii::is_space(byte); })});
  registry.add({.name = "splitByNonAlpha",
                .aliases = {"tokens"},
                .summary = "The pieces between white space and punctuation.",
                .example = {"splitByNonAlpha('a1, b!')", "['a1','b']"},
                .bind = bind_runs(is_token_byte)});
  registry.add({.name = "alphaTokens",
                .aliases = {"splitByAlpha"},
                .summary = "The runs of ASCII letters.",
                .example = {"alphaTokens('ab1cd')", "['ab','cd']"},
                .bind = bind_runs(ascii::is_letter)});
  registry.add({.name = "ngrams",
                .summary = "Every run of so many code points.",
                .example = {"ngrams('clay', 3)", "['cla','lay']"},
                .bind = bind_ngrams});
}

}  // namespace varve
