// server/ports/reply_encoder.h: compresses a reply as its request asks: in frames, and then by Accept-Encoding.
#pragma once

#include <memory>

#include "formats/compression/compression.h"
#include "server/http/exchange.h"

namespace varve {

struct Settings;

struct ReplyEncoding {
  bool has_frames = false;
  Compression method = Compression::none;
  std::optional<int> level;
};

ReplyEncoding choose_reply_encoding(const http::Request& request, const Settings& settings);

class ReplyEncoder final : public CompressedOutput {
 public:
  ReplyEncoder(const ReplyEncoding& encoding, OutputStream& output);

  void write(std::string_view bytes) override { frames_->write(bytes); }
  void flush() override;
  void finish() override;

 private:
  const std::unique_ptr<CompressedOutput> encoded_;
  const std::unique_ptr<CompressedOutput> frames_;  // Writes to encoded_.
};

}  // namespace varve
