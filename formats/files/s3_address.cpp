#include "formats/files/s3_address.h"

#include <re2/re2.h>

#include <charconv>

#include "core/error.h"
#include "core/text/ascii.h"
#include "core/text/strings.h"

namespace varve {
namespace {

[[noreturn]] void refuse_address() {
  throw Error(ErrorCode::BAD_ARGUMENTS,
              "Cannot read the address on S3. Write it as https://host/bucket/key or s3://bucket/key, with no user");
}

// Removes the bucket's name from the start of `path`.
std::string take_bucket(std::string& path) {
  static const RE2 kName(R"(\w[\w.-]*|)");
  std::string bucket = path.substr(0, path.find('/'));
  if (!RE2::FullMatch(bucket, kName) || (bucket.empty() && !path.empty())) refuse_address();
  path.erase(0, bucket.size() + 1);
  return bucket;
}

}  // namespace

bool S3Address::is_address(std::string_view text) {
  static const RE2 kScheme("(?i)^(?:https?|s3[an]?)://", RE2::Latin1);
  return RE2::PartialMatch(std::string(text), kScheme);
}

S3Address S3Address::parse(std::string_view text) {
  static const RE2 kWithoutHost(R"((?is)s3[an]?://(.+))", RE2::Latin1);
  static const RE2 kWithHost(R"((?is)(https?://(?:[\w.-]+|\[[\da-f:.]+\])(?::\d+)?)(?:/(.*))?)", RE2::Latin1);
  static const RE2 kBucketInHost(R"(^https?://(.+)\.(?:s3|oss|cos|obs)[.-].*\.)");
  S3Address address;
  if (!RE2::FullMatch(std::string(text), kWithoutHost, &address.key)) {
    if (!RE2::FullMatch(std::string(text), kWithHost, &address.origin, &address.key)) refuse_address();
    address.origin = to_lower(address.origin);
    address.key = percent_decode(address.key);
    address.host_has_bucket = RE2::PartialMatch(address.origin, kBucketInHost, &address.bucket);
  }
  if (!address.host_has_bucket) address.bucket = take_bucket(address.key);
  require_plain_key(address.key);
  return address;
}

S3Address S3Address::on(const S3Address& endpoint) const {
  return {endpoint.origin, bucket, endpoint.host_has_bucket, key};
}

std::string S3Address::bucket_url() const { return host_has_bucket ? origin + '/' : origin + '/' + bucket + '/'; }

std::string S3Address::region_of_host() const {
  static const RE2 kRegion(R"([./-]([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com)");
  std::string region;
  RE2::PartialMatch(origin, kRegion, &region);
  return region;
}

void require_plain_key(std::string_view key) {
  static const RE2 kDots(R"((?:^|[/\\])\.\.?(?:$|[/\\]))", RE2::Latin1);
  if (!RE2::PartialMatch(std::string(key), kDots)) return;
  throw Error(ErrorCode::UNACCEPTABLE_URL, "A key on S3 may have no part that is . or ..; write the whole path");
}

std::string percent_encode(std::string_view text, bool keep_slashes) {
  const std::string_view kept = keep_slashes ? "-._~/" : "-._~";
  std::string encoded;
  for (const char byte : text) {
    const bool is_kept = ascii::is_letter(byte) || ascii::is_digit(byte) || kept.find(byte) != std::string_view::npos;
    encoded += is_kept ? std::string(1, byte) : fmt::format("%{:02X}", static_cast<uint8_t>(byte));
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    const std::string_view digits = text.substr(i + 1, 2);
    uint8_t byte = 0;
    const bool is_escape = text[i] == '%' && digits.size() == 2 &&
                           std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded += is_escape ? static_cast<char>(byte) : text[i];
    if (is_escape) i += digits.size();
  }
  return decoded;
}

}  // namespace varve
