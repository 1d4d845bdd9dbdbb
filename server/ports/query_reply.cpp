#include "server/ports/query_reply.h"

#include "formats/format.h"
#include "server/http/errors.h"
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

std::string summary_of(const StatementRun& statement, uint64_t result_bytes) {
  const Process& process = statement.process();
  const Progress& progress = process.execution->progress();
  return fmt::format(
      R"({{"read_rows":"{}","read_bytes":"{}","written_rows":"{}","written_bytes":"{}","total_rows_to_read":"{}",)"
      R"("result_rows":"{}","result_bytes":"{}","elapsed_ns":"{:.0f}","memory_usage":"{}"}})",
      progress.read_rows.load(), progress.read_bytes.load(), progress.written_rows.load(),
      progress.written_bytes.load(), progress.total_rows_to_read.load(), statement.result_rows(), result_bytes,
      process.elapsed_seconds() * 1e9, process.memory->peak());
}

}  // namespace

QueryReply::QueryReply(http::Exchange& exchange, http::Fields headers)
    : exchange_(exchange), headers_(std::move(headers)), exception_tag_(new_exception_tag()) {
  headers_.emplace_back("X-ClickHouse-Exception-Tag", exception_tag_);
}

void QueryReply::collect(StatementRun& statement) {
  statement_ = &statement;
  if (statement.settings().http_wait_end_of_query) held_memory_.emplace();
  statement.run(*this);
  if (!has_begun_) head_ = success_head();
}

void QueryReply::write(std::string_view bytes) {
  result_bytes_ += bytes.size();
  if (held_memory_) {
    held_memory_->resize(2 * result_bytes_);  // A string that grows holds up to twice its size.
  } else if (!has_begun_ && result_bytes_ > kHeldBytes) {
    has_begun_ = true;
    exchange_.begin_response(success_head());
    exchange_.send_piece(std::exchange(held_, {}));
  }
  if (has_begun_) return exchange_.send_piece(bytes);
  held_.append(bytes);
}

void QueryReply::finish() {
  if (has_begun_) return exchange_.end_response();
  exchange_.respond(head_, held_);
}

void QueryReply::fail(const Error& error) {
  if (has_begun_) return exchange_.send_piece(http::late_error_block(error, exception_tag_));
  http::ResponseHead head = http::error_head(error);
  head.headers.insert(head.headers.end(), headers_.begin(), headers_.end());
  exchange_.respond(head, http::error_text(error));
}

http::ResponseHead QueryReply::success_head() const {
  http::ResponseHead head{.headers = headers_};
  const Format* format = statement_->result_format();
  head.headers.emplace_back("Content-Type", format ? format->content_type : http::kPlainText);
  if (format) head.headers.emplace_back("X-ClickHouse-Format", format->name);
  head.headers.emplace_back("X-ClickHouse-Summary", summary_of(*statement_, result_bytes_));
  if (const std::optional<InsertResult>& inserted = statement_->inserted()) {
    head.headers.emplace_back("X-Varve-Copies", std::to_string(inserted->copies));
    if (inserted->deduplicated) head.headers.emplace_back("X-Varve-Deduplicated", "1");
  }
  return head;
}

}  // namespace varve
