// From what a user writes to a store: anywhere for a program's own user, and by the configuration for a statement.
#include <filesystem>

#include "config/config.h"
#include "core/error.h"
#include "formats/files/file_access.h"
#include "formats/files/local_store.h"
#include "formats/files/s3_store.h"

namespace varve {
namespace {

namespace fs = std::filesystem;

bool covers(const S3Address& endpoint, const S3Address& address) {
  if (!address.origin.empty() && address.origin != endpoint.origin) return false;
  return endpoint.bucket.empty() || (address.bucket == endpoint.bucket && address.key.starts_with(endpoint.key));
}

size_t narrowness(const S3Address& endpoint) { return endpoint.bucket.size() + endpoint.key.size(); }

Location inside(const std::string& folder, const std::string& path) {
  const fs::path whole = (fs::path(folder) / path).lexically_normal();
  return {make_confined_store(folder), whole.lexically_relative(folder)};
}

}  // namespace

Location open_location(const std::string& text, const S3Credentials& credentials, const std::string& s3_endpoint) {
  if (!S3Address::is_address(text)) return {make_local_store(), text};
  S3Address address = S3Address::parse(text);
  if (address.origin.empty()) {
    const std::string region = credentials.region.empty() ? "us-east-1" : credentials.region;
    const std::string aws = fmt::format("https://s3.{}.amazonaws.com", region);
    address = address.on(S3Address::parse(s3_endpoint.empty() ? aws : s3_endpoint));
  }
  return {make_s3_store(address, credentials), address.key};
}

FileAccess::FileAccess(const Config& config)
    : user_files_path_(fs::absolute(config.user_files_path).lexically_normal()),
      backups_path_(fs::absolute(config.backups_path).lexically_normal()),
      temporary_folder_(config.data_dir + "/tmp"),
      endpoints_(config.s3) {
  for (const S3Endpoint& endpoint : endpoints_) S3Address::parse(endpoint.url);  // A bad one stops the start.
}

Location FileAccess::local(const std::string& path) const { return inside(user_files_path_, path); }

Location FileAccess::backup(const std::string& path) const { return inside(backups_path_, path); }

Location FileAccess::s3(const std::string& url, const std::optional<S3Credentials>& credentials,
                        Purpose purpose) const {
  const S3Address address = S3Address::parse(url);
  const S3Endpoint* chosen = nullptr;
  S3Address place;
  for (const S3Endpoint& endpoint : endpoints_) {
    S3Address allowed = S3Address::parse(endpoint.url);
    if (!covers(allowed, address) || (chosen && narrowness(allowed) <= narrowness(place))) continue;
    chosen = &endpoint;
    place = std::move(allowed);
  }
  if (chosen == nullptr) {
    throw Error(
        ErrorCode::UNACCEPTABLE_URL,
        "The address is not under an endpoint that the server may use. List it under 's3' in the configuration");
  }
  if (purpose == Purpose::writing && !chosen->writable) {
    throw Error(ErrorCode::UNACCEPTABLE_URL,
                "The endpoint {} is only for reading. Give it 'access: write' in the configuration", chosen->url);
  }
  S3Credentials used = credentials.value_or(chosen->credentials);
  used.region = chosen->credentials.region;
  return {make_s3_store(address.on(place), used), address.key};
}

}  // namespace varve
