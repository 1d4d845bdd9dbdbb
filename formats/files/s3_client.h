// formats/files/s3_client.h: signed requests to one bucket, through libcurl.
//
// It talks to the bucket's host and to no other: it follows no redirect, uses no proxy, and looks nowhere for a region
// or for keys.
//
// Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "config/s3_endpoint.h"
#include "formats/files/s3_address.h"

namespace varve {

struct S3Request {
  std::string method = "GET";
  std::string key;
  std::map<std::string, std::string> query;
  std::vector<std::string> headers;
  std::string_view body;
  bool may_be_missing = false;  // Then status 404 is a reply and no error.
  size_t max_reply_bytes = size_t{16} << 20;
};

struct S3Reply {
  long status = 0;
  std::string body;
  std::string etag;
  uint64_t content_length = 0;
};

class S3Client {
 public:
  S3Client(S3Address bucket, S3Credentials credentials);

  // Tries a few times after a fault that may pass, and then throws NETWORK_ERROR. A refusal is an S3_ERROR.
  S3Reply send(const S3Request& request);

  std::string address(const std::string& key) const { return bucket_.bucket_url() + key; }

 private:
  using Connection = std::unique_ptr<void, void (*)(void*)>;

  S3Reply send_once(const S3Request& request);
  Connection take_connection();
  void sign(const Connection& connection) const;
  std::vector<std::string> headers_of(const S3Request& request) const;
  [[noreturn]] void refuse(const S3Request& request, const S3Reply& reply) const;

  const S3Address bucket_;
  const S3Credentials credentials_;
  std::mutex mutex_;
  std::vector<Connection> idle_;
};

}  // namespace varve
