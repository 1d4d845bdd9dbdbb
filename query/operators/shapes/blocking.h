// query/operators/shapes/blocking.h: the shape of an operator that must see all its input before it gives a row.
#pragma once

#include <functional>

#include "core/run/source.h"

namespace varve {

// When it is started, calls `compute` on the input, and then gives the rows of the source that `compute` returns.
SourcePtr make_blocking(SourcePtr input, std::function<SourcePtr(Source& input)> compute);

// A source that is made only when it is started.
SourcePtr make_deferred(std::function<SourcePtr()> make);

}  // namespace varve
