#include "server/watch/query_log_files.h"

#include <zstd.h>

#include <algorithm>
#include <charconv>

#include "core/error.h"
#include "core/io/disk_space.h"
#include "core/log.h"
#include "server/watch/query_log_row.h"

namespace varve {
namespace {

using std::chrono::microseconds;

// Rows are removed a file at a time, so no file holds much of the log.
constexpr uint64_t kFewestFiles = 16;
constexpr uint64_t kLargestFileBytes = 4 << 20;
constexpr std::chrono::days kLongestFileSpan{1};

// Far above any block that is written, so that damage cannot ask for a huge allocation.
constexpr size_t kLargestBlockBytes = 64 << 20;

std::string suffix() { return fmt::format(".v{}", QueryLogRow::kFormatVersion); }

std::string make_frame(std::string_view block) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(block.size()), '\0');
  const size_t bytes = ZSTD_compress2(context.get(), frame.data(), frame.size(), block.data(), block.size());
  if (ZSTD_isError(bytes)) throw std::bad_alloc();
  frame.resize(bytes);
  return frame;
}

}  // namespace

QueryLogFiles::QueryLogFiles(std::string folder, QueryLogConfig limits) : folder_(std::move(folder)), limits_(limits) {
  try {
    if (!system_.exists(folder_)) return;
    for (const std::string& name : system_.list(folder_)) {
      int64_t created = 0;
      const char* end = std::from_chars(name.data(), name.data() + name.size(), created).ptr;
      if (created <= 0 || !std::string_view(end).starts_with(".v")) continue;
      const std::string path = fmt::format("{}/{}", folder_, name);
      files_.push_back({path, Time(microseconds(created)), system_.open(path)->size()});
    }
  } catch (const Error& error) {
    log::warning("The query log lacks some of its older rows: {}", error.message());
  }
}

void QueryLogFiles::append(std::string_view block, Time now) {
  system_.create_directories(folder_);
  if (disk_space(folder_).is_nearly_full()) {
    throw Error(ErrorCode::NOT_ENOUGH_SPACE, "The disk of {} is nearly full, and the rest is left to the tables.",
                folder_);
  }
  const bool has_room = newest_ && newest_->size() < std::min(limits_.max_bytes / kFewestFiles, kLargestFileBytes);
  if (!has_room || now >= files_.back().created + kLongestFileSpan) start_file(now);
  try {
    newest_->write(make_frame(block));
    files_.back().bytes = newest_->size();
  } catch (...) {
    newest_.reset();
    if (files_.back().bytes == 0) {
      system_.remove(files_.back().path);
      files_.pop_back();
    }
    throw;
  }
}

void QueryLogFiles::start_file(Time now) {
  // The clock may have been set back.
  const Time created = files_.empty() ? now : std::max(now, files_.back().created + microseconds(1));
  const int64_t number = std::chrono::floor<microseconds>(created.time_since_epoch()).count();
  const std::string path = fmt::format("{}/{:016}{}", folder_, number, suffix());
  newest_ = system_.create(path);
  files_.push_back({path, created});
}

void QueryLogFiles::remove_excess(Time now) {
  uint64_t bytes = 0;
  for (const File& file : files_) bytes += file.bytes;
  const Time too_old = now - limits_.max_age - kLongestFileSpan;
  while (!files_.empty() && (bytes > limits_.max_bytes || files_.front().created < too_old)) {
    bytes -= files_.front().bytes;
    remove_oldest();
  }
}

void QueryLogFiles::remove_all() {
  while (!files_.empty()) remove_oldest();
}

void QueryLogFiles::remove_oldest() {
  if (files_.size() == 1) newest_.reset();
  system_.remove(files_.front().path);
  files_.pop_front();
}

QueryLogFileReader::QueryLogFileReader(const QueryLogFiles::File& file) {
  if (!file.path.ends_with(suffix())) {
    throw Error(ErrorCode::UNKNOWN_FORMAT_VERSION,
                "A newer release of Varve wrote {}. Run that release, or TRUNCATE TABLE system.query_log", file.path);
  }
  try {
    const std::unique_ptr<ReadableFile> opened = local_file_system().open(file.path);
    bytes_.resize(std::min(file.bytes, opened->size()));
    opened->read_at(0, bytes_.data(), bytes_.size());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::FILE_DOESNT_EXIST) throw;
  }
}

std::optional<std::string> QueryLogFileReader::next_block() {
  const std::string_view rest = std::string_view(bytes_).substr(offset_);
  const size_t frame_bytes = ZSTD_findFrameCompressedSize(rest.data(), rest.size());
  const uint64_t block_bytes = ZSTD_getFrameContentSize(rest.data(), rest.size());
  if (ZSTD_isError(frame_bytes) || block_bytes > kLargestBlockBytes) return std::nullopt;
  std::string block(block_bytes, '\0');
  if (ZSTD_isError(ZSTD_decompress(block.data(), block.size(), rest.data(), frame_bytes))) return std::nullopt;
  offset_ += frame_bytes;
  return block;
}

}  // namespace varve
