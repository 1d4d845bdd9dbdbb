#include "expr/evaluation/dictionary_cache.h"

#include "core/types/dispatch.h"
#include "expr/evaluation/apply.h"
#include "expr/function.h"

namespace varve {
namespace {

// A stored dictionary serves dozens of chunks, so each row seen stands for several that are still to come.
constexpr size_t kEntriesWorthOneRow = 8;

Vector apply_to_entries(const Expression& call, std::vector<Vector> arguments, size_t input, const Vector& entries) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    arguments[index] = index == input ? entries : Vector::constant(arguments[index], 0, entries.size());
  }
  return apply_function(call, std::move(arguments), entries.size()).flatten();
}

}  // namespace

std::optional<Vector> DictionaryCache::apply(const Expression& call, const std::vector<Vector>& arguments,
                                             size_t input) {
  const Vector& source = arguments[input];
  const Vector& entries = source.base();
  if (source.dictionary()->id != dictionary_id_) {
    *this = {};
    dictionary_id_ = source.dictionary()->id;
  }
  rows_seen_ += source.size();

  if (!whole_ && !whole_failed_ && !is_known_ && entries.size() <= rows_seen_ * kEntriesWorthOneRow) {
    try {
      whole_ = Dictionary::make(apply_to_entries(call, arguments, input, entries));
    } catch (const Error&) {
      whole_failed_ = true;  // If a row does use the entry at fault, the error comes again below.
    }
  }
  if (whole_) return Vector::encoded(whole_, source.data(), source.size());
  if (!call.function().is_costly || call.type().is_nested()) return std::nullopt;

  if (!is_known_) start_remembering(call.type(), entries.size());
  const std::vector<uint32_t> fresh = claim_new_entries(source.codes());
  if (!fresh.empty()) {
    dictionary_id_ = 0;  // The claimed entries have no result if this throws.
    remember(fresh, apply_to_entries(call, arguments, input, entries.take(fresh)));
    dictionary_id_ = source.dictionary()->id;
  }
  return known_.take(source.codes());
}

void DictionaryCache::start_remembering(const Type& type, size_t entries) {
  is_known_ = Buffer::zeroed(entries);
  known_ = Vector::allocate(type, entries);
  if (type.is_nullable()) known_.set_nulls(Buffer::zeroed(entries));
  if (type.is_fixed_width()) return;
  string_owners_ = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  known_.keep_alive(string_owners_);
}

std::vector<uint32_t> DictionaryCache::claim_new_entries(std::span<const uint32_t> codes) {
  std::vector<uint32_t> fresh(codes.size());
  bool* is_known = is_known_.as<bool>();
  size_t count = 0;
  for (const uint32_t code : codes) {
    fresh[count] = code;
    count += !is_known[code];
    is_known[code] = true;
  }
  fresh.resize(count);
  return fresh;
}

void DictionaryCache::remember(Rows entries, const Vector& results) {
  dispatch_width(results.type().width(), [&]<typename T>() {
    const std::span<T> known = known_.mutable_values<T>();
    const std::span<const T> values = results.values<T>();
    for (size_t row = 0; row < entries.size(); ++row) known[entries[row]] = values[row];
  });
  if (const uint8_t* nulls = results.nulls()) {
    for (size_t row = 0; row < entries.size(); ++row) known_.null_buffer().as<uint8_t>()[entries[row]] = nulls[row];
  }
  if (string_owners_) string_owners_->push_back(results.string_owner());
}

}  // namespace varve
