// formats/input/adapted_input.h: for code that stands between a request's stream and a format's reader.
#pragma once

#include "formats/format.h"

namespace varve {

// Less only if the input ends. The buffer grows with what arrives.
Buffer read_up_to(InputStream& input, size_t bytes);

// The same request, but from `input` and with no `file`.
ReadRequest with_input(const ReadRequest& request, InputStream& input);

// Reads `input` in place of the request's stream, and keeps it alive.
std::unique_ptr<FormatReader> read_adapted(const Format& format, const ReadRequest& request,
                                           std::unique_ptr<InputStream> input);

}  // namespace varve
