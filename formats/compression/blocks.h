// formats/compression/blocks.h: the bases of streams that are a run of blocks, each compressed by itself.
#pragma once

#include <optional>
#include <string>

#include "formats/binary/buffered_input.h"
#include "formats/compression/compression.h"

namespace varve {

class BlockInput : public InputStream {
 public:
  size_t read(char* into, size_t capacity) final;

 protected:
  explicit BlockInput(InputStream& input) : input_(input) {}

  // Decompresses what comes next in `input_`, which is not at its end. The result may be empty.
  virtual Buffer next_block() = 0;

  BufferedInput input_;

 private:
  Buffer block_;
  std::string_view unread_;  // In block_.
};

class BlockOutput : public CompressedOutput {
 public:
  void write(std::string_view bytes) final;
  void flush() final;
  void finish() final { flush(); }

 protected:
  explicit BlockOutput(size_t block_bytes) : block_bytes_(block_bytes) {}

  virtual void write_block(std::string_view block) = 0;  // Never empty.

 private:
  const size_t block_bytes_;
  std::string kept_;
};

}  // namespace varve
