// Conversions to and from strings.
#include "core/text/parse.h"
#include "core/text/write.h"
#include "core/types/dispatch.h"
#include "expr/cast/conversion.h"
#include "expr/narrow_range.h"

namespace varve {
namespace {

std::string_view without_padding(const StringRef& value, const Type& type) {
  const std::string_view text = value.view();
  return type.id() == TypeId::fixed_string ? text.substr(0, text.find_last_not_of('\0') + 1) : text;
}

Vector trim_padding(const Vector& source) {
  Vector result = Vector::allocate(TypeId::string, source.size());
  const std::span<const StringRef> values = source.values<StringRef>();
  for (size_t row = 0; row < values.size(); ++row) {
    result.mutable_values<StringRef>()[row] = StringRef(without_padding(values[row], source.type()));
  }
  result.keep_alive(source.string_owner());
  return result;
}

Vector text_of(const Vector& source) {
  const auto write = [](const Vector& values) { return to_text(values); };
  if (!source.is_flat() || !source.type().is_fixed_width()) return write(source);
  return dispatch_number(source.type().physical(), [&]<typename T>() {
    if constexpr (std::is_integral_v<T> && sizeof(T) < sizeof(int64_t)) return compute_over_range<T>(source, write);
    return write(source);
  });
}

Conversion pad(const Vector& source, const Type& target) {
  const size_t length = target.fixed_length();
  VectorBuilder padded(target, source.size());
  const Buffer failed = Buffer::allocate(source.size());
  std::string text;
  for (const StringRef& value : source.values<StringRef>()) {
    failed.as<bool>()[padded.size()] = value.size() > length;
    text = value.view().substr(0, length);
    text.resize(length);
    padded.append_string(text);
  }
  const auto explain = [source, target](size_t row) {
    return Error(ErrorCode::TOO_LARGE_STRING_SIZE, "A string of {} bytes is too long for {}. Cut it, or use String.",
                 source.values<StringRef>()[row].size(), target.name());
  };
  return {.values = padded.finish(), .failed = failed, .explain = explain};
}

// A failure leaves half a row in the builder of a nested value, so each is first read on its own.
ParseStatus parse_nested(const TextParser& parser, std::string_view text, VectorBuilder& values) {
  VectorBuilder trial(parser.type(), 1);
  const ParseStatus status = parser.parse(text, trial);
  if (status == ParseStatus::ok) values.append_row(trial.finish(), 0);
  return status;
}

}  // namespace

Conversion convert_to_string(const Vector& source, const Type& target) {
  const bool is_text = source.type().physical() == Physical::string;
  if (target.id() == TypeId::fixed_string) return pad(is_text ? source : text_of(source), target);
  if (source.type().id() == TypeId::fixed_string) return {.values = trim_padding(source)};
  return {.values = is_text ? source.with_type(target) : text_of(source)};
}

Conversion convert_from_string(const Vector& source, const Type& target, Strictness strictness) {
  TextRules rules = strictness == Strictness::range ? TextRules() : TextRules::for_cast();
  rules.check_range |= strictness == Strictness::exact && !target.is_temporal();
  const TextParser parser(target, rules);
  VectorBuilder values(target, source.size());
  const Buffer failed = Buffer::allocate(source.size());
  for (const StringRef& value : source.values<StringRef>()) {
    const size_t row = values.size();
    const std::string_view text = without_padding(value, source.type());
    const ParseStatus status = target.is_nested() ? parse_nested(parser, text, values) : parser.parse(text, values);
    failed.as<bool>()[row] = status != ParseStatus::ok;
    if (status != ParseStatus::ok) values.append_default();
  }
  const auto explain = [source, parser](size_t row) {
    const std::string_view text = without_padding(source.values<StringRef>()[row], source.type());
    VectorBuilder unused(parser.type(), 1);
    return parser.error(text, parser.parse(text, unused));
  };
  return {.values = values.finish(), .failed = failed, .explain = explain};
}

}  // namespace varve
