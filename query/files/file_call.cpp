#include "query/files/file_call.h"

#include "core/text/strings.h"
#include "formats/inline_data.h"
#include "query/files/secrets.h"
#include "query/table/tables.h"

namespace varve {
namespace {

using Arguments = std::span<const std::string>;

// Removes them from the start of `arguments`. Nothing if there are none.
std::optional<S3Credentials> take_credentials(Arguments& arguments) {
  if (!arguments.empty() && equals_ignoring_case(arguments[0], "NOSIGN")) {
    arguments = arguments.subspan(1);
    return S3Credentials();
  }
  if (arguments.size() < 2 || !starts_keys(arguments[0])) return std::nullopt;
  const bool has_token = arguments.size() > 2 && starts_keys(arguments[2]);
  S3Credentials credentials{arguments[0], arguments[1], has_token ? arguments[2] : ""};
  arguments = arguments.subspan(has_token ? 3 : 2);
  return credentials;
}

}  // namespace

FileCall FileCall::parse(std::string_view function, Arguments arguments, FileAccess::Purpose purpose,
                         const QueryContext& context) {
  const FileAccess* access = context.tables.file_access();
  if (access == nullptr) throw Error(ErrorCode::SUPPORT_IS_DISABLED, "This server has no access to files");
  FileCall call{.is_s3 = equals_ignoring_case(function, "s3")};
  Arguments rest = arguments.subspan(arguments.empty() ? 0 : 1);
  const std::optional<S3Credentials> credentials = call.is_s3 ? take_credentials(rest) : std::nullopt;
  if (arguments.empty() || rest.size() > 3) {
    throw Error(ErrorCode::NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                "The table function {} takes {}, and then at most a format, a structure and a compression", function,
                call.is_s3 ? "an address, any keys" : "a path");
  }
  call.location = call.is_s3 ? access->s3(arguments[0], credentials, purpose) : access->local(arguments[0]);
  if (!rest.empty() && rest[0] != "auto") {
    call.format = &(purpose == FileAccess::Purpose::reading ? find_input_format : find_output_format)(rest[0]);
  }
  if (rest.size() > 1 && rest[1] != "auto") call.structure = parse_structure(rest[1]);
  if (rest.size() > 2) call.compression = rest[2];
  return call;
}

std::string temporary_folder(const QueryContext& context) {
  const FileAccess* access = context.tables.file_access();
  return access != nullptr ? access->temporary_folder() : "";
}

}  // namespace varve
