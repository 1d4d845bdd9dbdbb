#include "server/http/request_reader.h"

#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <cstring>
#include <utility>

#include "core/error.h"
#include "core/text/strings.h"

namespace varve::http {
namespace {

namespace beast = boost::beast;

constexpr size_t kFirstBufferBytes = 8 << 10;
constexpr size_t kUploadBufferBytes = 256 << 10;
constexpr size_t kDiscardBufferBytes = 32 << 10;

[[noreturn]] void fail_fields() {
  throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
              "A request may have {0} URL parameters and {0} headers, and under 64 KiB in one header. These limits are "
              "fixed. Send long SQL in the body",
              RequestReader::kMaxFields);
}

// A long head's part of what all connections together may hold of unfinished ones, for which nobody has logged in yet.
class HeadRoom {
 public:
  HeadRoom() = default;
  HeadRoom(const HeadRoom&) = delete;
  HeadRoom& operator=(const HeadRoom&) = delete;
  ~HeadRoom() {
    if (own_bytes_ > 0) all_bytes -= own_bytes_;
  }

  void grow_to(size_t bytes) {
    if (bytes <= std::max(own_bytes_, kFreeBytes)) return;
    const size_t more = bytes - std::exchange(own_bytes_, bytes);
    if (all_bytes.fetch_add(more) + more <= kSharedBytes) return;
    throw Error(
        ErrorCode::CANNOT_SCHEDULE_TASK,
        "The server is already receiving {} of long URLs and headers. Retry later, or send long SQL in the body",
        readable_size(kSharedBytes));
  }

 private:
  static constexpr size_t kFreeBytes = 16 << 10;
  static constexpr size_t kSharedBytes = 32 << 20;
  static inline std::atomic<size_t> all_bytes = 0;

  size_t own_bytes_ = 0;
};

}  // namespace

struct RequestReader::Parser : beast::http::request_parser<beast::http::buffer_body> {
  explicit Parser(size_t max_head_bytes) {
    header_limit(max_head_bytes);
    body_limit(UINT64_MAX);
  }
};

RequestReader::RequestReader(Socket& socket, size_t max_head_bytes)
    : socket_(socket), max_head_bytes_(max_head_bytes), buffer_(kFirstBufferBytes) {}

RequestReader::~RequestReader() = default;

std::optional<Request> RequestReader::next_request() {
  if (unparsed_.empty()) release_memory();
  parser_ = std::make_unique<Parser>(max_head_bytes_);
  body_bytes_read_ = 0;
  is_at_end_ = false;
  if (!await_first_byte() || !read_head()) return std::nullopt;

  is_at_end_ = parser_->is_done();
  const auto& head = parser_->get();
  Request request{.method = std::string(head.method_string()),
                  .declares_body = parser_->chunked() || parser_->content_length()};
  if (std::cmp_greater_equal(std::count(head.target().begin(), head.target().end(), '&'), kMaxFields)) fail_fields();
  request.set_target(head.target());
  for (const auto& field : head) request.headers.emplace_back(field.name_string(), field.value());
  if (request.headers.size() > kMaxFields) fail_fields();
  if (!equals_ignoring_case(request.header("Transfer-Encoding").value_or("chunked"), "chunked")) {
    throw Error(ErrorCode::NOT_IMPLEMENTED, "No Transfer-Encoding but 'chunked' is implemented");
  }
  owes_continue_ = understands_chunks() && equals_ignoring_case(request.header("Expect").value_or(""), "100-continue");
  return request;
}

bool RequestReader::await_first_byte() {
  try {
    return !unparsed_.empty() || receive(socket_.deadline());
  } catch (const Error&) {
    return false;  // Between requests there is nobody to tell.
  }
}

// False if the client leaves first.
bool RequestReader::read_head() {
  const Socket::Deadline deadline = socket_.deadline();  // For the whole head, so a trickle cannot hold the thread.
  HeadRoom room;
  for (size_t head_bytes = 0; !parser_->is_header_done();) {
    const size_t offered = unparsed_.size();
    const bool progressed = parse_buffered();
    head_bytes += offered - unparsed_.size();
    if (head_bytes > max_head_bytes_) fail_too_long();
    if (progressed) continue;
    room.grow_to(head_bytes + unparsed_.size());
    if (!receive(deadline)) return false;
  }
  return true;
}

size_t RequestReader::read(char* into, size_t capacity) {
  if (is_at_end() || capacity == 0) return 0;
  if (std::exchange(owes_continue_, false)) socket_.write({"HTTP/1.1 100 Continue\r\n\r\n"});
  const size_t bytes = parser_->chunked() ? read_chunked(into, capacity) : read_sized(into, capacity);
  body_bytes_read_ += bytes;
  is_at_end_ = parser_->is_done() || parser_->content_length() == body_bytes_read_;
  return bytes;
}

// Such a body needs no parsing, so it goes from the socket straight to the caller.
size_t RequestReader::read_sized(char* into, size_t capacity) {
  const size_t wanted = std::min<uint64_t>(capacity, *parser_->content_length() - body_bytes_read_);
  const size_t bytes =
      unparsed_.empty() ? socket_.read(into, wanted, socket_.deadline()) : unparsed_.copy(into, wanted);
  unparsed_.remove_prefix(std::min(bytes, unparsed_.size()));
  if (bytes == 0) fail_cut_off();
  return bytes;
}

size_t RequestReader::read_chunked(char* into, size_t capacity) {
  auto& room = parser_->get().body();
  room.data = into;
  room.size = capacity;
  while (room.size > 0 && !parser_->is_done()) {
    if (parse_buffered()) continue;
    if (room.size < capacity) break;
    if (!receive(socket_.deadline())) fail_cut_off();
  }
  return capacity - room.size;
}

// False if the parser needs more input.
bool RequestReader::parse_buffered() {
  if (unparsed_.empty()) return false;
  beast::error_code failure;
  size_t used = 0;
  try {
    used = parser_->put(boost::asio::const_buffer(unparsed_.data(), unparsed_.size()), failure);
  } catch (const std::length_error&) {
    fail_fields();
  }
  unparsed_.remove_prefix(used);
  if (!failure || failure == beast::http::error::need_buffer) return true;
  if (failure == beast::http::error::need_more) return false;
  if (failure == beast::http::error::header_limit) fail_too_long();
  const bool url_may_be_at_fault = failure == beast::http::error::bad_version;
  throw Error(ErrorCode::BAD_ARGUMENTS, "The request is not valid HTTP/1.1: {}{}", failure.message(),
              url_may_be_at_fault ? ". A space in a URL must be written as + or %20" : "");
}

// Adds to unparsed_. False if the client has closed its side.
bool RequestReader::receive(Socket::Deadline deadline) {
  const size_t kept = unparsed_.size();
  if (kept > max_head_bytes_) fail_too_long();
  if (kept > 0) std::memmove(buffer_.data(), unparsed_.data(), kept);
  buffer_.resize(std::max({buffer_.size(), kept * 2, body_bytes_read_ > kFirstBufferBytes ? kUploadBufferBytes : 0}));
  unparsed_ = {buffer_.data(), kept};
  const size_t received = socket_.read(buffer_.data() + kept, buffer_.size() - kept, deadline);
  unparsed_ = {buffer_.data(), kept + received};
  return received > 0;
}

void RequestReader::fail_cut_off() const {
  throw Error(ErrorCode::CANNOT_READ_ALL_DATA, "The upload was cut off after {} bytes. Send it again",
              body_bytes_read_);
}

void RequestReader::fail_too_long() const {
  throw Error(ErrorCode::QUERY_IS_TOO_LARGE,
              "The URL and headers have more than {} bytes. Send long SQL in the body, or raise limits.max_header_size",
              max_head_bytes_);
}

bool RequestReader::wants_keep_alive() const { return parser_->is_header_done() && parser_->keep_alive(); }

bool RequestReader::understands_chunks() const { return parser_->get().version() >= 11; }

void RequestReader::release_memory() {
  parser_.reset();
  unparsed_ = {};
  if (buffer_.size() > kFirstBufferBytes) buffer_ = std::vector<char>(kFirstBufferBytes);
}

void RequestReader::discard_input(Socket::Deadline deadline) {
  release_memory();
  buffer_.resize(kDiscardBufferBytes);
  while (socket_.read(buffer_.data(), buffer_.size(), deadline) > 0 && std::chrono::steady_clock::now() < deadline) {
  }
}

}  // namespace varve::http
