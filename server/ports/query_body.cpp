#include "server/ports/query_body.h"

#include "config/config.h"
#include "config/quantity.h"
#include "core/error.h"
#include "formats/compression/frames.h"
#include "server/memory.h"
#include "server/ports/query_options.h"
#include "sql/set_changes.h"

namespace varve {
namespace {

constexpr size_t kFirstFormBytes = 16 << 10;
constexpr size_t kMaxFieldBytes = 16 << 20;
constexpr size_t kUnchargedBytes = 64 << 10;  // So that KILL QUERY works on a server whose memory is taken.
constexpr size_t kCopiesOfField = 18;         // Of SQL or a setting: for the statement, the logs and an error's text.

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

// Each step leaves a buffer with the allocator, so the declared size is taken at once when enough of it has come.
size_t next_capacity(size_t size, size_t declared, size_t limit) {
  constexpr size_t kTrustedGrowth = 16;
  const bool is_near = declared >= size && declared <= size * kTrustedGrowth;
  return std::min(is_near ? declared : 2 * size, limit) + 1;
}

Buffer read_form(InputStream& input, size_t declared, size_t limit) {
  Buffer form = Buffer::allocate(kFirstFormBytes);
  size_t size = 0;
  while (const size_t bytes = input.read(form.data() + size, form.size() - size)) {
    size += bytes;
    if (size > limit) {
      throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
                  "The form has more than {} bytes. Insert the rows into a table, or raise limits.max_form_size",
                  limit);
    }
    if (size == form.size()) form = form.resized(next_capacity(size, declared, limit), size);
  }
  return form.slice(0, size);
}

// A parameter is copied once here, and the statement charges each use of it.
size_t bytes_of_field_copies(const std::vector<http::FormPart>& parts) {
  size_t bytes = 0;
  size_t copied_bytes = 0;
  for (const http::FormPart& part : parts) {
    if (part.is_file) continue;
    bytes += part.content.size();
    copied_bytes += part.content.size() * (part.name.starts_with(kParameterPrefix) ? 1 : kCopiesOfField);
  }
  if (bytes <= kMaxFieldBytes) return copied_bytes;
  throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
              "A form's fields may have at most 16 MiB in all. Send a long list as a file");
}

}  // namespace

QueryBody::QueryBody(http::Exchange& exchange, const LimitsConfig& limits, const ServerMemory& memory) {
  const BudgetScope scope(memory.whole());
  const http::Request& request = exchange.request();
  const std::string_view encoding = request.header("Content-Encoding").value_or("");
  const Compression method = encoding.empty() ? Compression::none : find_compression(encoding);
  decoded_ = decompress(method, exchange.body());
  if (method != Compression::none) {
    decoded_ = std::make_unique<BoundedInput>(std::move(decoded_), limits.max_decompressed_size);
  }
  if (const std::optional<std::string> boundary = http::form_boundary(request)) {
    const BudgetScope form_scope(memory.for_queries());
    const uint64_t declared = parse_quantity(request.header("Content-Length").value_or("")).value_or(0);
    form_ = read_form(*decoded_, method == Compression::none ? declared : 0, limits.max_form_size);
    parts_ = http::split_form(form_.view(), *boundary);
    if (const size_t bytes = bytes_of_field_copies(parts_); bytes > kUnchargedBytes)
      field_copies_.emplace().resize(bytes);
  } else if (is_on(request, "decompress")) {
    unframed_ = std::make_unique<BoundedInput>(read_frames(*decoded_), limits.max_decompressed_size);
  }
}

}  // namespace varve
