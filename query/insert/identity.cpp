#include "query/insert/identity.h"

#define XXH_STATIC_LINKING_ONLY  // For the size of XXH3_state_t.
#include <xxhash.h>

#include "core/error.h"
#include "core/vector/binary.h"

namespace varve {
namespace {

std::string to_hex(XXH128_hash_t hash) { return fmt::format("{:016x}{:016x}", hash.high64, hash.low64); }

// The same bytes give the same hash, however they are cut into pieces.
class StreamHash {
 public:
  StreamHash() { XXH3_128bits_reset(&state_); }
  void add(std::string_view bytes) { XXH3_128bits_update(&state_, bytes.data(), bytes.size()); }
  std::string text() const { return to_hex(XXH3_128bits_digest(&state_)); }

 private:
  XXH3_state_t state_{};
};

}  // namespace

// Values and omissions are separate streams, so that where one chunk ends does not show.
class RowsIdentity::ColumnHash {
 public:
  explicit ColumnHash(const Column& column) {
    ByteWriter header(bytes_);
    header.string(column.name);
    header.string(column.type.name());
    values_.add(bytes_);
  }

  void add(const Vector& values, const Buffer& omitted) {
    if (values.type().is_fixed_width() && !values.type().is_nullable()) {
      const Vector flat = values.flatten();
      values_.add({flat.data().data(), flat.size() * flat.type().width()});
    } else {
      bytes_.clear();
      ByteWriter out(bytes_);
      for (size_t row = 0; row < values.size(); ++row) write_binary(values, row, out);
      values_.add(bytes_);
    }
    if (omitted) add_omissions({omitted.as<const uint8_t>(), values.size()});
    rows_ += values.size();
  }

  std::string text() const { return values_.text() + omitted_rows_.text(); }

 private:
  void add_omissions(std::span<const uint8_t> omitted) {
    bytes_.clear();
    ByteWriter out(bytes_);
    for (size_t row = 0; row < omitted.size(); ++row) {
      if (omitted[row]) out.fixed<uint64_t>(rows_ + row);
    }
    omitted_rows_.add(bytes_);
  }

  StreamHash values_;
  StreamHash omitted_rows_;
  uint64_t rows_ = 0;
  std::string bytes_;
};

std::string identity_of_text(std::string_view text) { return to_hex(XXH3_128bits(text.data(), text.size())); }

RowsIdentity::RowsIdentity(const Columns& columns) {
  for (const Column& column : columns) columns_.push_back(std::make_unique<ColumnHash>(column));
}

RowsIdentity::~RowsIdentity() = default;

void RowsIdentity::add(std::span<const InputChunk> chunks, const Execution& execution) {
  const auto add_column = [&](size_t /*worker*/, size_t column) {
    for (const InputChunk& input : chunks) {
      columns_[column]->add(input.chunk.columns[column], input.omitted.empty() ? Buffer() : input.omitted[column]);
    }
  };
  execution.pool().for_each(columns_.size(), chunks.size() == 1 ? 1 : execution.workers(), add_column);
}

std::string RowsIdentity::finish() const {
  std::string all;
  for (const std::unique_ptr<ColumnHash>& column : columns_) all += column->text();
  return identity_of_text(all);
}

}  // namespace varve
