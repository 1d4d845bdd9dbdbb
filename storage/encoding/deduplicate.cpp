#include "storage/encoding/deduplicate.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/hash.h"
#include "core/memory/arena.h"

namespace varve {
namespace {

// Rows are hashed this many at a time, so that their misses in the cache overlap.
constexpr size_t kBatchRows = 32;
constexpr size_t kCacheLineBytes = 64;

// Inlined by force, because g++ drops a call that it takes to have no effect.
[[gnu::always_inline]] inline void prefetch_text(const StringRef& text) {
  if (text.is_inline()) return;
  __builtin_prefetch(text.data());
  __builtin_prefetch(text.data() + std::min(kCacheLineBytes, text.size() - 1));
  __builtin_prefetch(text.data() + text.size() - 1);
}

class EntryTable {
 public:
  EntryTable(const Type& type, size_t rows)
      : type_(type),
        slots_(std::bit_ceil(2 * rows + 2)),
        shift_(65 - std::bit_width(slots_.size())),
        entries_(Buffer::allocate_for<StringRef>(rows)) {}

  void prefetch(uint64_t hash) const { __builtin_prefetch(&slots_[hash >> shift_]); }

  uint32_t entry(const StringRef& text, uint64_t hash) {
    const uint32_t tag = hash >> 16 | 1;
    for (size_t at = hash >> shift_;; at = (at + 1) & (slots_.size() - 1)) {
      Slot& slot = slots_[at];
      if (slot.tag == tag && entries_.as<StringRef>()[slot.entry] == text) return slot.entry;
      if (slot.tag == 0) return (slot = {tag, add(text.view())}).entry;
    }
  }

  uint32_t null_entry() {
    if (!null_entry_) null_entry_ = add(type_.plain().default_value().string());
    return *null_entry_;
  }

  DictionaryPtr finish() const {
    Vector entries = Vector::wrap(type_, entries_, size_);
    entries.keep_alive(text_);
    if (null_entry_) {
      const Buffer mask = Buffer::zeroed(size_);
      mask.data()[*null_entry_] = 1;
      entries.set_nulls(mask);
    }
    return Dictionary::make(entries);
  }

 private:
  struct Slot {
    uint32_t tag = 0;  // Odd once the slot is taken.
    uint32_t entry = 0;
  };

  uint32_t add(std::string_view text) {
    entries_.as<StringRef>()[size_] = text_->store(text);
    return size_++;
  }

  const Type& type_;
  std::vector<Slot> slots_;
  const int shift_;
  const Buffer entries_;
  const std::shared_ptr<Arena> text_ = std::make_shared<Arena>();
  uint32_t size_ = 0;
  std::optional<uint32_t> null_entry_;
};

}  // namespace

Vector deduplicate(const Vector& strings) {
  const auto rows = strings.values<StringRef>();
  const uint8_t* nulls = strings.nulls();
  const Buffer code_buffer = Buffer::allocate_for<uint32_t>(rows.size());
  auto* codes = code_buffer.as<uint32_t>();
  EntryTable table(strings.type(), rows.size());

  uint64_t hashes[kBatchRows];
  for (size_t start = 0; start < rows.size(); start += kBatchRows) {
    const size_t end = std::min(start + kBatchRows, rows.size());
    for (size_t row = start; row < end; ++row) table.prefetch(hashes[row - start] = hash_string(rows[row]));
    for (size_t row = start; row < end; ++row) {
      if (row + kBatchRows < rows.size()) prefetch_text(rows[row + kBatchRows]);
      codes[row] = nulls && nulls[row] ? table.null_entry() : table.entry(rows[row], hashes[row - start]);
    }
  }
  return Vector::encoded(table.finish(), code_buffer, rows.size());
}

}  // namespace varve
