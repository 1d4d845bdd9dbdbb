#include "server/ports/reply_encoder.h"

#include "config/settings.h"
#include "core/text/strings.h"
#include "formats/compression/frames.h"
#include "server/ports/query_options.h"

namespace varve {
namespace {

constexpr Compression kBestFirst[] = {Compression::zstd,    Compression::brotli, Compression::lz4,  Compression::gzip,
                                      Compression::deflate, Compression::xz,     Compression::bzip2};

// `offers` is like "gzip, br;q=0.5". A weight of zero declines; other weights are not compared.
bool is_offered(Compression method, std::string_view offers) {
  for (const std::string_view offer : split(offers, ',')) {
    if (!equals_ignoring_case(trim(offer.substr(0, offer.find(';'))), compression_name(method))) continue;
    const size_t weight = offer.find('=');
    return weight == std::string_view::npos || offer.find_first_of("123456789", weight) != std::string_view::npos;
  }
  return false;
}

Compression best_offered(std::string_view offers) {
  for (const Compression method : kBestFirst) {
    if (is_offered(method, offers)) return method;
  }
  return Compression::none;
}

}  // namespace

ReplyEncoding choose_reply_encoding(const http::Request& request, const Settings& settings) {
  ReplyEncoding encoding{.has_frames = is_on(request, "compress")};
  // Some Java drivers ask for both, and undo only the frames.
  const bool is_allowed = !encoding.has_frames || is_on(request, "enable_http_compression");
  const std::optional<std::string_view> offers = request.header("Accept-Encoding");
  if (offers && is_allowed && settings.enable_http_compression) encoding.method = best_offered(*offers);
  if (encoding.method == Compression::gzip || encoding.method == Compression::deflate) {
    encoding.level = static_cast<int>(settings.http_zlib_compression_level);
  }
  return encoding;
}

ReplyEncoder::ReplyEncoder(const ReplyEncoding& encoding, OutputStream& output)
    : encoded_(compress(encoding.method, output, encoding.level)),
      frames_(encoding.has_frames ? write_frames(*encoded_) : compress(Compression::none, *encoded_)) {}

void ReplyEncoder::flush() {
  frames_->flush();
  encoded_->flush();
}

void ReplyEncoder::finish() {
  frames_->finish();
  encoded_->finish();
}

}  // namespace varve
