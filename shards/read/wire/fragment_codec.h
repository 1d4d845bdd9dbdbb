// shards/read/wire/fragment_codec.h: the steps that shards run, as bytes.
//
// A fragment is a chain of steps on one scan, under an Output. A join in it has Values on its right. The scan itself
// does not travel: each shard reads its own table in its place.
#pragma once

#include <string>
#include <string_view>

#include "query/plan/plan.h"

namespace varve::shards {

struct EncodedFragment {
  std::string bytes;
  bool depends_on_time_zone = false;
};

EncodedFragment encode_fragment(const plan::Node& root);

// From a shard's type to that of the Distributed table. A value that does not fit is an error, and so is NULL.
ExpressionPtr to_declared_type(const ExpressionPtr& value, const Type& type);

struct DecodedFragment {
  plan::NodePtr plan;
  Expressions output;
};

// `source` gives `values`, one for each column of the fragment's scan. They are converted where the types differ.
DecodedFragment decode_fragment(std::string_view bytes, plan::NodePtr source, const Expressions& values,
                                plan::ColumnMaker& columns, const FunctionContext& context);

}  // namespace varve::shards
