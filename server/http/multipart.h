// server/http/multipart.h: the parts of a multipart/form-data body that is whole in memory.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/exchange.h"

namespace varve::http {

struct FormPart {
  std::string name;
  bool is_file = false;
  std::string_view content;
};

// What divides the parts of the request's body, if it is such a form.
std::optional<std::string> form_boundary(const Request& request);

// Throws if `body` is malformed or cut off, or has more than 1,000 parts.
std::vector<FormPart> split_form(std::string_view body, std::string_view boundary);

}  // namespace varve::http
