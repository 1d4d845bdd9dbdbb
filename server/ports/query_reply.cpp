#include "server/ports/query_reply.h"

#include "formats/format.h"
#include "server/http/errors.h"
#include "server/ports/progress.h"
#include "server/ports/query_options.h"
#include "server/statements/statement_run.h"
#include "storage/catalog/random_id.h"

namespace varve {
namespace {

constexpr size_t kHeldBytes = 1 << 20;

// Sixteen letters that the rows cannot predict, so that no row can pass for an error.
std::string new_exception_tag() {
  std::string tag = RandomId::generate().text().substr(0, 16);
  for (char& digit : tag) digit = digit <= '9' ? static_cast<char>(digit - '0' + 'g') : digit;
  return tag;
}

}  // namespace

void QueryReply::Body::write(std::string_view bytes) {
  if (has_begun_) return exchange_.send_piece(bytes);
  if (held_memory_) held_memory_->grow(2 * bytes.size());  // A string that grows holds up to twice its size.
  held_.append(bytes);
}

void QueryReply::Body::begin(const http::ResponseHead& head) {
  has_begun_ = true;
  exchange_.begin_response(head);
  exchange_.send_piece(std::exchange(held_, {}));
}

QueryReply::QueryReply(http::Exchange& exchange, http::Fields headers)
    : exchange_(exchange), headers_(std::move(headers)), exception_tag_(new_exception_tag()), body_(exchange) {
  headers_.emplace_back("X-ClickHouse-Exception-Tag", exception_tag_);
}

void QueryReply::collect(StatementRun& statement) {
  statement_ = &statement;
  encoding_ = choose_reply_encoding(exchange_.request(), statement.settings());
  if (statement.settings().http_wait_end_of_query) body_.hold_all();
  if (auto heartbeat = choose_heartbeat(exchange_.request(), statement)) {
    exchange_.start_heartbeat(*std::move(heartbeat));
  }
  statement.run(*this);
  if (statement.result_format()) encoder().finish();
  if (!body_.has_begun()) head_ = success_head();
}

void QueryReply::write(std::string_view bytes) {
  result_bytes_ += bytes.size();
  if (result_bytes_ > kHeldBytes && !body_.has_begun() && !body_.is_holding_all()) body_.begin(success_head());
  encoder().write(bytes);
}

ReplyEncoder& QueryReply::encoder() { return encoder_ ? *encoder_ : encoder_.emplace(encoding_, body_); }

void QueryReply::finish() {
  if (body_.has_begun()) return exchange_.end_response();
  exchange_.respond(head_, body_.held());
}

void QueryReply::fail(const Error& error) {
  if (!body_.has_begun()) return fail_early(error);
  encoder().flush();
  encoder().write(http::late_error_block(error, exception_tag_));
  encoder().finish();
}

void QueryReply::fail_early(const Error& error) {
  http::ResponseHead head = http::error_head(error);
  head.headers.insert(head.headers.end(), headers_.begin(), headers_.end());
  StringOutput text;
  ReplyEncoder frames({.has_frames = frames_errors_ && is_on(exchange_.request(), "compress")}, text);
  frames.write(http::error_text(error));
  frames.finish();
  exchange_.respond(head, text.text());
}

http::ResponseHead QueryReply::success_head() const {
  http::ResponseHead head{.headers = headers_};
  const Format* format = statement_->result_format();
  head.headers.emplace_back("Content-Type", format ? format->content_type : http::kPlainText);
  if (format) head.headers.emplace_back("X-ClickHouse-Format", format->name);
  if (format && encoding_.method != Compression::none) {
    head.headers.emplace_back("Content-Encoding", compression_name(encoding_.method));
  }
  head.headers.emplace_back("X-ClickHouse-Summary",
                            progress_json(statement_->process(), statement_->result_rows(), result_bytes_));
  if (const std::optional<InsertResult>& inserted = statement_->inserted()) {
    head.headers.emplace_back("X-Varve-Copies", std::to_string(inserted->copies));
    if (inserted->deduplicated) head.headers.emplace_back("X-Varve-Deduplicated", "1");
  }
  return head;
}

}  // namespace varve
