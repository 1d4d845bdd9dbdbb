#include "formats/files/s3_store.h"

#include <algorithm>
#include <list>
#include <pugixml.hpp>
#include <utility>

#include "core/error.h"
#include "core/log.h"
#include "core/memory/budget.h"
#include "core/memory/buffer.h"
#include "formats/files/s3_client.h"

namespace varve {
namespace {

// S3 may answer with status 200 and an error in the body.
pugi::xml_node parse_reply(const S3Reply& reply, const char* root, pugi::xml_document& document) {
  document.load_buffer(reply.body.data(), reply.body.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
  if (const pugi::xml_node node = document.child(root)) return node;
  throw Error(ErrorCode::S3_ERROR, "The server's reply has no {}. Check that it is S3, and try again", root);
}

Buffer fetch_range(S3Client& client, const StoredFile& file, uint64_t offset, size_t most) {
  constexpr size_t kRoomForError = size_t{64} << 10;
  const size_t bytes = std::min<uint64_t>(most, file.size - offset);
  S3Request request{.key = file.path, .max_reply_bytes = bytes + kRoomForError};
  request.headers.push_back(fmt::format("Range: bytes={}-{}", offset, offset + bytes - 1));
  if (!file.version.empty()) request.headers.push_back("If-Match: " + file.version);
  const S3Reply reply = client.send(request);
  if (reply.body.size() == bytes) return Buffer::copy_of(reply.body);
  throw Error(ErrorCode::S3_ERROR, "S3 sent {} bytes of {} in place of {}. Try again", reply.body.size(),
              client.address(file.path), bytes);
}

// A request takes far longer than its bytes do, so it fetches whole blocks and keeps the latest.
class S3File final : public ReadableFile {
 public:
  S3File(S3Client& client, StoredFile file) : client_(client), file_(std::move(file)) {}

  uint64_t size() const override { return file_.size; }

  void read_at(uint64_t offset, char* into, size_t bytes) const override {
    VARVE_ASSERT(offset + bytes <= file_.size);
    for (size_t done = 0; done < bytes;) {
      const size_t inside = (offset + done) % kBlockBytes;
      done += block_at(offset + done - inside).view().copy(into + done, bytes - done, inside);
    }
  }

 private:
  static constexpr size_t kBlockBytes = size_t{2} << 20;
  static constexpr size_t kKeptBlocks = 32;

  struct Block {
    uint64_t offset;
    Buffer bytes;
  };

  Buffer block_at(uint64_t offset) const {
    std::unique_lock lock(mutex_);
    if (const auto kept = std::ranges::find(blocks_, offset, &Block::offset); kept != blocks_.end()) {
      blocks_.splice(blocks_.begin(), blocks_, kept);
      return kept->bytes;
    }
    lock.unlock();
    Buffer bytes = fetch_range(client_, file_, offset, kBlockBytes);
    lock.lock();
    blocks_.push_front({offset, bytes});
    if (blocks_.size() > kKeptBlocks) blocks_.pop_back();
    return bytes;
  }

  S3Client& client_;
  const StoredFile file_;
  mutable std::mutex mutex_;
  mutable std::list<Block> blocks_;  // The latest first.
};

// Asks for one range after another, so a broken connection costs only that range.
class S3Input final : public InputStream {
 public:
  S3Input(S3Client& client, StoredFile file) : client_(client), file_(std::move(file)) {}

  size_t read(char* into, size_t capacity) override {
    constexpr size_t kLeastRange = size_t{1} << 20;
    constexpr size_t kMostRange = size_t{16} << 20;
    if (unread_.size() == 0) {
      if (fetched_ == file_.size) return 0;
      unread_ = fetch_range(client_, file_, fetched_, std::clamp<uint64_t>(fetched_, kLeastRange, kMostRange));
      fetched_ += unread_.size();
    }
    const size_t bytes = unread_.view().copy(into, capacity);
    unread_ = unread_.slice(bytes, unread_.size() - bytes);
    return bytes;
  }

 private:
  S3Client& client_;
  const StoredFile file_;
  uint64_t fetched_ = 0;
  Buffer unread_;
};

// A small object takes one request, and a large one a multipart upload.
class NewS3File final : public NewFile {
 public:
  NewS3File(S3Client& client, std::string key) : client_(client), key_(std::move(key)) {}
  NewS3File(const NewS3File&) = delete;
  NewS3File& operator=(const NewS3File&) = delete;

  ~NewS3File() override {
    try {
      if (!upload_.empty()) client_.send({.method = "DELETE", .key = key_, .query = {{"uploadId", upload_}}});
    } catch (...) {
      log::warning("The parts of an unfinished upload stay on S3: {}", current_error().message());
    }
  }

  void write(std::string_view bytes) override {
    // An upload has at most 10,000 parts, so they grow.
    constexpr size_t kFirstPartBytes = size_t{16} << 20;
    constexpr size_t kPartsOfOneSize = 1000;
    unsent_ += bytes;
    held_.resize(unsent_.capacity());
    if (unsent_.size() >= kFirstPartBytes * (1 + part_tags_.size() / kPartsOfOneSize)) send_part();
  }

  void commit() override {
    if (upload_.empty()) {
      client_.send({.method = "PUT", .key = key_, .body = unsent_});
      return;
    }
    if (!unsent_.empty()) send_part();
    std::string parts;
    for (size_t i = 0; i < part_tags_.size(); ++i) {
      parts += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, part_tags_[i]);
    }
    const std::string list = fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts);
    const S3Reply reply = client_.send({.method = "POST", .key = key_, .query = {{"uploadId", upload_}}, .body = list});
    pugi::xml_document document;
    parse_reply(reply, "CompleteMultipartUploadResult", document);
    upload_.clear();
  }

 private:
  void send_part() {
    if (upload_.empty()) {
      const S3Reply reply = client_.send({.method = "POST", .key = key_, .query = {{"uploads", ""}}});
      pugi::xml_document document;
      upload_ = parse_reply(reply, "InitiateMultipartUploadResult", document).child_value("UploadId");
    }
    const S3Request request{.method = "PUT",
                            .key = key_,
                            .query = {{"partNumber", std::to_string(part_tags_.size() + 1)}, {"uploadId", upload_}},
                            .body = unsent_};
    part_tags_.push_back(client_.send(request).etag);
    unsent_.clear();
  }

  S3Client& client_;
  const std::string key_;
  std::string unsent_;
  Reservation held_;
  std::string upload_;  // The id of a multipart upload in progress.
  std::vector<std::string> part_tags_;
};

class S3Store final : public FileStore {
 public:
  S3Store(const S3Address& bucket, const S3Credentials& credentials) : client_(bucket, credentials) {}

  std::vector<StoredFile> list_prefix(const std::string& prefix, size_t depth) override {
    S3Request request{.query = {{"list-type", "2"}, {"prefix", prefix}}};
    if (depth == 0) request.query["delimiter"] = "/";
    std::vector<StoredFile> files;
    while (true) {
      pugi::xml_document document;
      const pugi::xml_node page = parse_reply(client_.send(request), "ListBucketResult", document);
      for (const pugi::xml_node object : page.children("Contents")) {
        StoredFile file{object.child_value("Key"), object.child("Size").text().as_ullong(), object.child_value("ETag")};
        const bool marks_folder = file.path.ends_with('/') || file.path.ends_with("_$folder$");
        if (!marks_folder && file.path.starts_with(prefix)) files.push_back(std::move(file));
      }
      if (!page.child("IsTruncated").text().as_bool()) break;
      const std::string next = page.child_value("NextContinuationToken");
      if (std::exchange(request.query["continuation-token"], next) == next) {
        throw Error(ErrorCode::S3_ERROR, "The server cannot list all of {}. Check that it is S3", address(prefix));
      }
    }
    std::ranges::sort(files, {}, &StoredFile::path);
    return files;
  }

  std::optional<StoredFile> find(const std::string& path) override {
    if (path.empty() || path.ends_with('/')) return std::nullopt;
    const S3Reply reply = client_.send({.method = "HEAD", .key = path, .may_be_missing = true});
    return reply.status == 404 ? std::nullopt : std::optional(StoredFile{path, reply.content_length, reply.etag});
  }

  std::unique_ptr<ReadableFile> open(const StoredFile& file) override {
    return std::make_unique<S3File>(client_, file);
  }
  std::unique_ptr<InputStream> read(const StoredFile& file) override {
    return std::make_unique<S3Input>(client_, file);
  }

  std::unique_ptr<NewFile> create(const std::string& path) override {
    return std::make_unique<NewS3File>(client_, object_key(path));
  }

  void remove(const std::string& path) override {
    client_.send({.method = "DELETE", .key = object_key(path), .may_be_missing = true});
  }

  std::string address(const std::string& path) const override { return client_.address(path); }

 private:
  // With no key, a request would create or delete the bucket itself.
  std::string object_key(const std::string& path) const {
    if (!path.empty() && !path.ends_with('/')) return path;
    throw Error(ErrorCode::INCORRECT_FILE_NAME, "{} is a folder. Name a file", address(path));
  }

  S3Client client_;
};

}  // namespace

std::shared_ptr<FileStore> make_s3_store(const S3Address& bucket, const S3Credentials& credentials) {
  return std::make_shared<S3Store>(bucket, credentials);
}

}  // namespace varve
