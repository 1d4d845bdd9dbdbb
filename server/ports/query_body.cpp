#include "server/ports/query_body.h"

#include "config/config.h"
#include "core/error.h"
#include "formats/compression/frames.h"
#include "server/ports/query_options.h"

namespace varve {
namespace {

constexpr size_t kFirstFormBytes = 16 << 10;
constexpr size_t kMaxFieldBytes = 16 << 20;
constexpr size_t kCopiesOfField = 4;  // As a parameter or as SQL, as a token, and as a value.

// What a decompressor gives, up to a limit.
class BoundedInput final : public InputStream {
 public:
  BoundedInput(std::unique_ptr<InputStream> input, uint64_t limit) : input_(std::move(input)), limit_(limit) {}

  size_t read(char* into, size_t capacity) override {
    const size_t bytes = input_->read(into, capacity);
    total_ += bytes;
    if (total_ <= limit_) return bytes;
    throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
                "The body unpacks to more than {} bytes. Send it in parts, or raise limits.max_decompressed_size",
                limit_);
  }

 private:
  const std::unique_ptr<InputStream> input_;
  const uint64_t limit_;
  uint64_t total_ = 0;
};

Buffer read_form(InputStream& input, size_t limit) {
  Buffer form = Buffer::allocate(kFirstFormBytes);
  size_t size = 0;
  while (const size_t bytes = input.read(form.data() + size, form.size() - size)) {
    size += bytes;
    if (size > limit) {
      throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
                  "The form has more than {} bytes. Insert the rows into a table, or raise limits.max_form_size",
                  limit);
    }
    if (size == form.size()) form = form.resized(2 * size < limit ? 2 * size : limit + 1, size);
  }
  return form.slice(0, size);
}

size_t checked_field_bytes(const std::vector<http::FormPart>& parts) {
  size_t bytes = 0;
  for (const http::FormPart& part : parts) bytes += part.is_file ? 0 : part.content.size();
  if (bytes <= kMaxFieldBytes) return bytes;
  throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
              "A form's fields may have at most 16 MiB in all. Send a long list as a file");
}

}  // namespace

QueryBody::QueryBody(http::Exchange& exchange, const LimitsConfig& limits,
                     const std::shared_ptr<MemoryBudget>& memory) {
  const BudgetScope scope(memory);
  const http::Request& request = exchange.request();
  const std::string_view encoding = request.header("Content-Encoding").value_or("");
  const Compression method = encoding.empty() ? Compression::none : find_compression(encoding);
  decoded_ = decompress(method, exchange.body());
  if (method != Compression::none) {
    decoded_ = std::make_unique<BoundedInput>(std::move(decoded_), limits.max_decompressed_size);
  }
  if (const std::optional<std::string> boundary = http::form_boundary(request)) {
    form_ = read_form(*decoded_, limits.max_form_size);
    parts_ = http::split_form(form_.view(), *boundary);
    field_copies_.emplace().resize(kCopiesOfField * checked_field_bytes(parts_));
  } else if (is_on(request, "decompress")) {
    unframed_ = std::make_unique<BoundedInput>(read_frames(*decoded_), limits.max_decompressed_size);
  }
}

}  // namespace varve
