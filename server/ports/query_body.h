// server/ports/query_body.h: the body of a query, without its compression, and taken apart if it is a form.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/memory/budget.h"
#include "core/memory/buffer.h"
#include "server/http/exchange.h"
#include "server/http/multipart.h"

namespace varve {

class ServerMemory;
struct LimitsConfig;

class QueryBody {
 public:
  // A form is read at once, into the queries' share of `memory`. Any other body streams.
  QueryBody(http::Exchange& exchange, const LimitsConfig& limits, const ServerMemory& memory);

  bool is_form() const { return static_cast<bool>(form_); }
  const std::vector<http::FormPart>& form_parts() const { return parts_; }

  InputStream& stream() { return unframed_ ? *unframed_ : *decoded_; }  // At its end for a form.

 private:
  std::unique_ptr<InputStream> decoded_;
  std::unique_ptr<InputStream> unframed_;  // Null without decompress=1.
  Buffer form_;
  std::vector<http::FormPart> parts_;        // In form_.
  std::optional<Reservation> field_copies_;  // They are plain strings, which no budget sees.
};

}  // namespace varve
