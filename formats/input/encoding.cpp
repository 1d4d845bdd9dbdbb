#include "formats/input/encoding.h"

#include <iconv.h>

#include <cerrno>

#include "config/settings.h"
#include "core/error.h"
#include "core/text/utf8.h"
#include "formats/input/adapted_input.h"

namespace varve {
namespace {

class ConvertedInput final : public InputStream {
 public:
  ConvertedInput(InputStream& input, std::string encoding) : input_(input), encoding_(std::move(encoding)) {
    // After a slash, iconv would take options that skip or replace characters.
    const bool is_name = !encoding_.empty() && encoding_.find('/') == std::string::npos;
    if (is_name) converter_ = iconv_open("UTF-8", encoding_.c_str());
    if (is_name && reinterpret_cast<intptr_t>(converter_) != -1) return;
    throw Error(ErrorCode::BAD_ARGUMENTS,
                "There is no encoding {}. Set input_format_encoding to a name such as windows-1252 or GBK",
                quote_excerpt(encoding_));
  }
  ConvertedInput(const ConvertedInput&) = delete;
  ConvertedInput& operator=(const ConvertedInput&) = delete;
  ~ConvertedInput() override { iconv_close(converter_); }

  size_t read(char* into, size_t capacity) override {
    while (ready_.empty() && !has_ended_) convert_more();
    const size_t bytes = ready_.copy(into, capacity);
    ready_.remove_prefix(bytes);
    return bytes;
  }

 private:
  static constexpr size_t kPieceBytes = size_t{16} << 10;
  static constexpr size_t kMostGrowth = 16;  // In a few encodings, one byte is several characters.

  void convert_more() {
    const Buffer piece = read_up_to(input_, kPieceBytes);
    has_ended_ = piece.size() == 0;
    raw_ += piece.view();
    char* from = raw_.data();
    size_t left = raw_.size();
    char* to = converted_.data();
    size_t room = converted_.size();
    const bool is_valid = iconv(converter_, &from, &left, &to, &room) != SIZE_MAX || (errno != EILSEQ && !has_ended_);
    if (has_ended_) iconv(converter_, nullptr, nullptr, &to, &room);
    passed_ += raw_.size() - left;
    if (!is_valid) {
      throw Error(ErrorCode::INCORRECT_DATA, "Byte {} starts no character of {}. Correct input_format_encoding",
                  passed_ + 1, encoding_);
    }
    raw_.erase(0, raw_.size() - left);
    ready_ = {converted_.data(), to};
  }

  InputStream& input_;
  const std::string encoding_;
  iconv_t converter_ = nullptr;
  std::string raw_;  // Between calls, the start of one character.
  const Buffer converted_ = Buffer::allocate(kMostGrowth * kPieceBytes);
  std::string_view ready_;
  uint64_t passed_ = 0;
  bool has_ended_ = false;
};

// A stream whose first bytes were looked at.
struct PeekedInput {
  explicit PeekedInput(InputStream& input) : rest(input) {}

  InputStream& rest;
  const Buffer start = read_up_to(rest, kByteOrderMark.size());
  MemoryInput whole{start.view(), &rest};
};

class Utf8Input final : public InputStream {
 public:
  Utf8Input(InputStream& input, std::string encoding) : input_(input), encoding_(std::move(encoding)) {}

  size_t read(char* into, size_t capacity) override {
    if (!text_) start();
    return text_->start.view() == kByteOrderMark ? text_->rest.read(into, capacity) : text_->whole.read(into, capacity);
  }

 private:
  void start() {
    const std::string_view first = bytes_.emplace(input_).start.view();
    if (encoding_ == "auto" && (first.starts_with("\xFF\xFE") || first.starts_with("\xFE\xFF"))) encoding_ = "UTF-16";
    if (encoding_ == "auto" || first == kByteOrderMark) {
      text_.emplace(bytes_->whole);
    } else {
      text_.emplace(converted_.emplace(bytes_->whole, encoding_));
    }
  }

  InputStream& input_;
  std::string encoding_;
  std::optional<PeekedInput> bytes_;
  std::optional<ConvertedInput> converted_;
  std::optional<PeekedInput> text_;
};

}  // namespace

std::unique_ptr<InputStream> as_utf8(InputStream& input, const Settings& settings) {
  return std::make_unique<Utf8Input>(input, settings.input_format_encoding);
}

}  // namespace varve
