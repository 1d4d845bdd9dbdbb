// migrate/tool/environment.h: what the commands take from environment variables.
#pragma once

#include <string>

#include "config/s3_endpoint.h"
#include "migrate/tool/command.h"

namespace varve {

std::string environment_variable(const char* name);  // Empty if it is not set.

S3Credentials s3_credentials();

Option s3_endpoint_option();
std::string s3_endpoint(const Arguments& arguments);

}  // namespace varve
