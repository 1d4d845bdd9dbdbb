#include "server/ports/query_body.h"

#include "core/error.h"
#include "formats/compression/frames.h"
#include "server/ports/query_options.h"

namespace varve {
namespace {

constexpr size_t kFirstFormBytes = 16 << 10;
constexpr size_t kMaxFormBytes = 1 << 30;
constexpr size_t kMaxFieldBytes = 16 << 20;

Buffer read_form(InputStream& input) {
  Buffer form = Buffer::allocate(kFirstFormBytes);
  size_t size = 0;
  while (const size_t bytes = input.read(form.data() + size, form.size() - size)) {
    size += bytes;
    if (size > kMaxFormBytes) {
      throw Error(ErrorCode::QUERY_IS_TOO_LARGE, "A form may have at most 1 GiB. Insert the rows into a table instead");
    }
    if (size == form.size()) form = form.resized(2 * size < kMaxFormBytes ? 2 * size : kMaxFormBytes + 1, size);
  }
  return form.slice(0, size);
}

void check_field_sizes(const std::vector<http::FormPart>& parts) {
  size_t bytes = 0;
  for (const http::FormPart& part : parts) bytes += part.is_file ? 0 : part.content.size();
  if (bytes <= kMaxFieldBytes) return;
  throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
              "A form's fields may have at most 16 MiB in all. Send a long list as a file");
}

}  // namespace

QueryBody::QueryBody(http::Exchange& exchange, const std::shared_ptr<MemoryBudget>& memory) {
  const BudgetScope scope(memory);
  const http::Request& request = exchange.request();
  const std::string_view encoding = request.header("Content-Encoding").value_or("");
  decoded_ = decompress(encoding.empty() ? Compression::none : find_compression(encoding), exchange.body());
  if (const std::optional<std::string> boundary = http::form_boundary(request)) {
    form_ = read_form(*decoded_);
    parts_ = http::split_form(form_.view(), *boundary);
    check_field_sizes(parts_);
  } else if (is_on(request, "decompress")) {
    unframed_ = read_frames(*decoded_);
  }
}

}  // namespace varve
