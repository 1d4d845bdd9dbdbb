// formats/files/s3_address.h: the parts of an address on S3.
#pragma once

#include <string>
#include <string_view>

namespace varve {

struct S3Address {
  std::string origin;  // Such as "https://host:9000", in lower case. Empty for s3://bucket/key, which names no host.
  std::string bucket;
  bool host_has_bucket = false;  // As in bucket.s3.amazonaws.com. Otherwise the path starts with it.
  std::string key;               // Without %XX escapes. May be a prefix or a pattern.

  // Throws BAD_ARGUMENTS, without quoting `text`, which may hold a password.
  static S3Address parse(std::string_view text);
  static bool is_address(std::string_view text);

  // The same bucket and key, on the host of `endpoint`.
  S3Address on(const S3Address& endpoint) const;

  std::string bucket_url() const;      // Ends in '/'.
  std::string region_of_host() const;  // Empty unless it is an AWS host that names one.
};

// Throws for a key with a part that is . or .., which a server might take for a way out of a folder.
void require_plain_key(std::string_view key);

// With %XX for all but letters, digits and -._~, as a signature needs it.
std::string percent_encode(std::string_view text, bool keep_slashes = false);

// A percent sign without two digits stands for itself, and so does a plus.
std::string percent_decode(std::string_view text);

}  // namespace varve
