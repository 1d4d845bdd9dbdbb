// core/io/stream.h: bytes that arrive or leave in order, such as an HTTP body. Calls may block.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace varve {

class InputStream {
 public:
  virtual ~InputStream() = default;

  // Reads at least one byte, or returns 0 at the true end. A stream that was cut off throws.
  virtual size_t read(char* into, size_t capacity) = 0;
};

class OutputStream {
 public:
  virtual ~OutputStream() = default;
  virtual void write(std::string_view bytes) = 0;
};

// Gives `head`, which must outlive it, and then `tail` if there is one.
class MemoryInput final : public InputStream {
 public:
  explicit MemoryInput(std::string_view head, InputStream* tail = nullptr) : head_(head), tail_(tail) {}
  size_t read(char* into, size_t capacity) override;

 private:
  std::string_view head_;
  InputStream* tail_;
};

class StringOutput final : public OutputStream {
 public:
  void write(std::string_view bytes) override { text_.append(bytes); }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace varve
