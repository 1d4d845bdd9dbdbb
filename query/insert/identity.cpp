#include "query/insert/identity.h"

#define XXH_STATIC_LINKING_ONLY  // For the size of XXH3_state_t.
#include <xxhash.h>

#include "core/error.h"
#include "core/vector/binary.h"
#include "expr/cast.h"
#include "query/table/lasting_token.h"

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

// The usual changes of a column's type keep this one, so an INSERT that is repeated across them is still recognized.
Type hashed_type(const Type& type) { return type.is_integer() && type.width() <= 8 ? TypeId::int128 : type.plain(); }

Vector without_nulls(const Vector& flat) {
  if (!flat.nulls()) return flat.with_type(flat.type().plain());
  std::vector<uint32_t> present;
  for (uint32_t row = 0; row < flat.size(); ++row) {
    if (!flat.nulls()[row]) present.push_back(row);
  }
  return flat.take(present).with_type(flat.type().plain());
}

}  // namespace

// Values, NULLs and omissions are separate streams, so that where one chunk ends does not show.
class RowsIdentity::ColumnHash {
 public:
  explicit ColumnHash(const Column& column) : type_(hashed_type(column.type)) {
    ByteWriter header(bytes_);
    header.string(column.name);
    header.string(type_.name());
    values_.add(bytes_);
  }

  void add(const Vector& values, const Buffer& omitted) {
    const Vector flat = values.flatten();
    add_values(cast(without_nulls(flat), type_).flatten());
    if (flat.nulls()) add_marked_rows({flat.nulls(), flat.size()}, null_rows_);
    if (omitted) add_marked_rows({omitted.as<const uint8_t>(), flat.size()}, omitted_rows_);
    rows_ += flat.size();
  }

  std::string text() const { return values_.text() + null_rows_.text() + omitted_rows_.text(); }

 private:
  void add_values(const Vector& flat) {
    if (type_.is_fixed_width()) return values_.add({flat.data().data(), flat.size() * type_.width()});
    bytes_.clear();
    ByteWriter out(bytes_);
    for (size_t row = 0; row < flat.size(); ++row) write_binary(flat, row, out);
    values_.add(bytes_);
  }

  void add_marked_rows(std::span<const uint8_t> marks, StreamHash& stream) {
    bytes_.clear();
    ByteWriter out(bytes_);
    for (size_t row = 0; row < marks.size(); ++row) {
      if (marks[row]) out.fixed<uint64_t>(rows_ + row);
    }
    stream.add(bytes_);
  }

  const Type type_;
  StreamHash values_;
  StreamHash null_rows_;
  StreamHash omitted_rows_;
  uint64_t rows_ = 0;
  std::string bytes_;
};

std::string identity_of_text(std::string_view text) { return to_hex(XXH3_128bits(text.data(), text.size())); }

std::string scoped_token(const std::string& token_hash, std::string_view scope) {
  const std::string hash = identity_of_text(token_hash + std::string(scope));
  return has_lasting_mark(token_hash) ? with_lasting_mark(hash) : hash;
}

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
