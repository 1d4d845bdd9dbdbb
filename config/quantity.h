// config/quantity.h: numbers as people write them in settings and configuration files.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace varve {

// A whole number, with an optional unit: K, M, G and T count in thousands, Ki, Mi, Gi and Ti in 1024s, and a B may
// follow. Nothing if the text is anything else or the number does not fit.
std::optional<uint64_t> parse_quantity(std::string_view text);

}  // namespace varve
