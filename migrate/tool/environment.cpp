#include "migrate/tool/environment.h"

#include <cstdlib>

namespace varve {

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

S3Credentials s3_credentials() {
  const std::string region = environment_variable("AWS_REGION");
  return {environment_variable("AWS_ACCESS_KEY_ID"), environment_variable("AWS_SECRET_ACCESS_KEY"),
          environment_variable("AWS_SESSION_TOKEN"),
          region.empty() ? environment_variable("AWS_DEFAULT_REGION") : region};
}

Option s3_endpoint_option() { return {"s3-endpoint", 0, "URL", "Default: $AWS_ENDPOINT_URL, or AWS."}; }

std::string s3_endpoint(const Arguments& arguments) {
  return arguments.text("s3-endpoint").value_or(environment_variable("AWS_ENDPOINT_URL"));
}

}  // namespace varve
