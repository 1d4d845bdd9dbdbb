#include "server/http/errors.h"

#include "core/version.h"

namespace varve::http {
namespace {

// Clients look for a late error in the last 16 KiB.
constexpr size_t kLongestMessage = 15'000;

unsigned status_of(ErrorCode code) {
  using enum ErrorCode;
  switch (code) {
    case BAD_ARGUMENTS:
    case CANNOT_COMPILE_REGEXP:
    case CANNOT_PARSE_DATE:
    case CANNOT_PARSE_DATETIME:
    case CANNOT_PARSE_DOMAIN_VALUE_FROM_STRING:
    case CANNOT_PARSE_ESCAPE_SEQUENCE:
    case CANNOT_PARSE_INPUT_ASSERTION_FAILED:
    case CANNOT_PARSE_IPV4:
    case CANNOT_PARSE_IPV6:
    case CANNOT_PARSE_NUMBER:
    case CANNOT_PARSE_QUOTED_STRING:
    case CANNOT_PARSE_TEXT:
    case CANNOT_PARSE_UUID:
    case DUPLICATE_COLUMN:
    case ILLEGAL_COLUMN:
    case INCORRECT_DATA:
    case SYNTAX_ERROR:
    case THERE_IS_NO_COLUMN:
    case TOO_BIG_AST:
    case TOO_DEEP_AST:
    case TYPE_MISMATCH:
    case UNEXPECTED_AST_STRUCTURE:
    case VALUE_IS_OUT_OF_RANGE_OF_DATA_TYPE: return 400;
    case REQUIRED_PASSWORD: return 401;
    case ACCESS_DENIED:
    case AUTHENTICATION_FAILED: return 403;
    case UNKNOWN_AGGREGATE_FUNCTION:
    case UNKNOWN_DATABASE:
    case UNKNOWN_FORMAT:
    case UNKNOWN_FUNCTION:
    case UNKNOWN_IDENTIFIER:
    case UNKNOWN_SETTING:
    case UNKNOWN_STORAGE:
    case UNKNOWN_TABLE:
    case UNKNOWN_TYPE:
    case UNKNOWN_TYPE_OF_QUERY: return 404;
    case TIMEOUT_EXCEEDED: return 408;
    case HTTP_LENGTH_REQUIRED: return 411;
    case QUERY_IS_TOO_LARGE: return 413;
    case NOT_IMPLEMENTED: return 501;
    case CANNOT_OPEN_FILE:
    case CANNOT_SCHEDULE_TASK:
    case SOCKET_TIMEOUT: return 503;
    default: return 500;
  }
}

}  // namespace

std::string error_text(const Error& error) {
  const std::string_view message = std::string_view(error.message()).substr(0, kLongestMessage);
  const bool is_finished = message.ends_with('.') || message.ends_with('?');
  return fmt::format("Code: {}. DB::Exception: {}{} ({}) (version {})\n", static_cast<int>(error.code()), message,
                     is_finished ? "" : ".", error_code_name(error.code()), kClickHouseVersion);
}

ResponseHead error_head(const Error& error) {
  ResponseHead head{.status = status_of(error.code()),
                    .headers = {{"Content-Type", kPlainText},
                                {"X-ClickHouse-Exception-Code", std::to_string(static_cast<int>(error.code()))}}};
  if (error.code() == ErrorCode::REQUIRED_PASSWORD) {
    head.headers.emplace_back("WWW-Authenticate", "Basic realm=\"Varve\"");
  }
  return head;
}

std::string late_error_block(const Error& error, std::string_view tag) {
  const std::string text = error_text(error);
  return fmt::format("\r\n__exception__\r\n{0}\r\n{1}{2} {0}\r\n__exception__\r\n", tag, text, text.size());
}

}  // namespace varve::http
