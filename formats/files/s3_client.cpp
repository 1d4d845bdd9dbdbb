#include "formats/files/s3_client.h"

#include <curl/curl.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <thread>

#include "core/error.h"
#include "core/text/strings.h"
#include "core/text/utf8.h"

namespace varve {
namespace {

constexpr int kAttempts = 5;
constexpr std::chrono::milliseconds kFirstPause{100};
constexpr long kConnectSeconds = 10;
constexpr long kSilentSeconds = 30;

std::string sha256_text(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
  return text;
}

// libcurl signs the query as it stands, so it is sorted and encoded here.
std::string url_of(const S3Address& bucket, const S3Request& request) {
  std::string query;
  for (const auto& [name, value] : request.query) {
    query += fmt::format("{}{}={}", query.empty() ? '?' : '&', name, percent_encode(value));
  }
  return bucket.bucket_url() + percent_encode(request.key, true) + query;
}

struct ReplyBody {
  std::string bytes;
  size_t limit = 0;

  static size_t receive(char* data, size_t, size_t size, ReplyBody* body) {
    if (body->bytes.size() + size > body->limit) return 0;
    body->bytes.append(data, size);
    return size;
  }
};

void set_method(CURL* curl, const S3Request& request) {
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method == "HEAD") curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
  if (request.method != "PUT" && request.method != "POST") return;
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
}

void set_transport(CURL* curl) {
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, kSilentSeconds);
}

S3Reply read_reply(CURL* curl, std::string body) {
  S3Reply reply{.body = std::move(body)};
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply.status);
  curl_off_t length = 0;
  curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  reply.content_length = std::max<curl_off_t>(length, 0);
  curl_header* etag = nullptr;
  if (curl_easy_header(curl, "ETag", 0, CURLH_HEADER, -1, &etag) == CURLHE_OK) reply.etag = etag->value;
  return reply;
}

std::string_view remedy_for(long status) {
  if (status / 100 == 3) return "Varve follows no redirect. Use the host of the bucket's own region";
  if (status == 401 || status == 403) return "Check the keys, the region and their rights";
  if (status == 412) return "The object changed after it was listed. Try again when it is complete";
  return status == 404 ? "Check the bucket and the key" : "Check the address, the region and the server";
}

}  // namespace

S3Client::S3Client(S3Address bucket, S3Credentials credentials)
    : bucket_(std::move(bucket)), credentials_(std::move(credentials)) {
  if (bucket_.bucket.empty()) throw Error(ErrorCode::BAD_ARGUMENTS, "The address {} names no bucket", bucket_.origin);
}

S3Reply S3Client::send(const S3Request& request) {
  require_plain_key(request.key);
  for (int attempt = 1;; ++attempt) {
    try {
      S3Reply reply = send_once(request);
      if (reply.status / 100 == 2 || (reply.status == 404 && request.may_be_missing)) return reply;
      refuse(request, reply);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::NETWORK_ERROR || attempt == kAttempts) throw;
    }
    std::this_thread::sleep_for(kFirstPause * (1 << (attempt - 1)));
  }
}

S3Client::Connection S3Client::take_connection() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return {curl_easy_init(), curl_easy_cleanup};
  Connection connection = std::move(idle_.back());
  idle_.pop_back();
  curl_easy_reset(connection.get());
  return connection;
}

void S3Client::sign(const Connection& connection) const {
  if (credentials_.access_key_id.empty()) return;
  const std::string region = credentials_.region.empty() ? bucket_.region_of_host() : credentials_.region;
  const std::string scheme = fmt::format("aws:amz:{}:s3", region.empty() ? "us-east-1" : region);
  curl_easy_setopt(connection.get(), CURLOPT_AWS_SIGV4, scheme.c_str());
  curl_easy_setopt(connection.get(), CURLOPT_USERNAME, credentials_.access_key_id.c_str());
  curl_easy_setopt(connection.get(), CURLOPT_PASSWORD, credentials_.secret_access_key.c_str());
}

std::vector<std::string> S3Client::headers_of(const S3Request& request) const {
  std::vector<std::string> headers = request.headers;
  headers.push_back("x-amz-content-sha256: " + sha256_text(request.body));
  if (!credentials_.session_token.empty()) headers.push_back("x-amz-security-token: " + credentials_.session_token);
  if (request.method == "PUT" || request.method == "POST")
    headers.emplace_back("Content-Type: application/octet-stream");
  const std::string all = join(headers, "") + credentials_.access_key_id + credentials_.region;
  if (std::ranges::any_of(all, [](unsigned char byte) { return byte < ' '; })) {
    throw Error(ErrorCode::BAD_ARGUMENTS, "A key, a token or a region for S3 has a control character. Remove it");
  }
  return headers;
}

S3Reply S3Client::send_once(const S3Request& request) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const std::string& header : headers_of(request)) {
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
  }
  ReplyBody body{.limit = request.max_reply_bytes};
  Connection connection = take_connection();
  CURL* curl = connection.get();
  curl_easy_setopt(curl, CURLOPT_URL, url_of(bucket_, request).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, ReplyBody::receive);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  set_transport(curl);
  set_method(curl, request);
  sign(connection);

  const CURLcode outcome = curl_easy_perform(curl);
  if (outcome == CURLE_WRITE_ERROR) {
    throw Error(ErrorCode::S3_ERROR, "The reply for {} is longer than was asked for. Check that the server is S3",
                address(request.key));
  }
  if (outcome != CURLE_OK) {
    throw Error(ErrorCode::NETWORK_ERROR, "Cannot reach {}: {}", address(request.key), curl_easy_strerror(outcome));
  }
  S3Reply reply = read_reply(curl, std::move(body.bytes));
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(connection));
  return reply;
}

// Of the server's answer it shows only the code, because the rest may repeat a key or a token.
void S3Client::refuse(const S3Request& request, const S3Reply& reply) const {
  pugi::xml_document answer;
  answer.load_buffer(reply.body.data(), reply.body.size());
  const std::string_view code = answer.child("Error").child_value("Code");
  const bool may_pass = reply.status >= 500 || reply.status == 429 || code == "RequestTimeout";
  throw Error(may_pass ? ErrorCode::NETWORK_ERROR : ErrorCode::S3_ERROR, "S3 answers {} {} with status {}{}. {}",
              request.method, address(request.key), reply.status, code.empty() ? "" : ", " + quote_excerpt(code),
              remedy_for(reply.status));
}

}  // namespace varve
