// shards/read/wire/expression_codec.h: bound expressions as bytes, for a node that binds each call again.
//
// What the initiator has worked out stays worked out: now(), scalar subqueries and the sets of IN arrive as values.
// A subtree or a set that is shared is written once.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "core/io/bytes.h"
#include "core/vector/chunk.h"
#include "expr/expression.h"

namespace varve::shards {

// For bytes that no node of this release writes.
void require_sound(bool is_sound);

template <typename Enum>
Enum read_enum(ByteReader& in, Enum last) {
  const auto value = in.fixed<Enum>();
  require_sound(value <= last);
  return value;
}

void write_type(const Type& type, ByteWriter& out);
Type read_type(ByteReader& in);

void write_values(const std::vector<Value>& values, ByteWriter& out);
std::vector<Value> read_values(ByteReader& in);

void write_chunks(std::span<const Chunk> chunks, ByteWriter& out);
std::vector<Chunk> read_chunks(ByteReader& in, std::span<const Type> types);

class ExpressionWriter {
 public:
  enum class Labels { kept, dropped };

  ExpressionWriter(ByteWriter& out, Labels labels) : out_(out), labels_(labels) {}

  void write(const ExpressionPtr& expression);  // May be null.
  void write(const Expressions& expressions);

  // Whether a call takes or gives a date or a time, and so may depend on the server's time zone.
  bool has_computed_with_times() const { return has_computed_with_times_; }

 private:
  void write_call(const Expression& call);
  void write_set(const ValueSet& set);

  ByteWriter& out_;
  const Labels labels_;
  std::map<ExpressionPtr, size_t> numbers_;
  std::map<const ValueSet*, size_t> set_numbers_;
  bool has_computed_with_times_ = false;
};

class ExpressionReader {
 public:
  // Gives what stands here for a column of the writer's, with the same type. It is asked once for each.
  using ColumnResolver = std::function<ExpressionPtr(const Type& type, const std::string& label)>;

  ExpressionReader(ByteReader& in, const FunctionContext& context, ColumnResolver resolve)
      : in_(in), context_(context), resolve_(std::move(resolve)) {}

  ExpressionPtr read();
  ExpressionPtr read_optional();
  Expressions read_list();

 private:
  ExpressionPtr read_column();
  ExpressionPtr read_constant();
  ExpressionPtr read_lambda();
  ExpressionPtr read_cast();
  ExpressionPtr read_membership();
  ExpressionPtr read_call();
  ValueSetPtr read_set();

  ByteReader& in_;
  const FunctionContext& context_;
  const ColumnResolver resolve_;
  Expressions known_;
  std::vector<ValueSetPtr> sets_;
  std::map<ColumnId, ExpressionPtr> columns_;
};

}  // namespace varve::shards
