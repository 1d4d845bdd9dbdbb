// config/s3_endpoint.h: where a server may use S3, and as whom.
#pragma once

#include <string>

namespace varve {

struct S3Credentials {
  std::string access_key_id;  // Empty sends requests unsigned.
  std::string secret_access_key;
  std::string session_token;
  std::string region;  // Empty for the one in an AWS host's name, or else us-east-1.
};

struct S3Endpoint {
  std::string url;  // Ends in '/'. Allows every address that starts with it.
  S3Credentials credentials;
  bool writable = false;
};

}  // namespace varve
