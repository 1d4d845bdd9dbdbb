#include "formats/input/adapted_input.h"

#include <algorithm>

namespace varve {
namespace {

class AdaptedReader final : public FormatReader {
 public:
  AdaptedReader(const Format& format, const ReadRequest& request, std::unique_ptr<InputStream> input)
      : input_(std::move(input)), rows_(format.make_reader(with_input(request, *input_))) {}

  std::optional<InputChunk> next() override { return rows_->next(); }

 private:
  const std::unique_ptr<InputStream> input_;
  const std::unique_ptr<FormatReader> rows_;
};

}  // namespace

Buffer read_up_to(InputStream& input, size_t bytes) {
  constexpr size_t kFirstBytes = size_t{16} << 10;
  Buffer buffer = Buffer::allocate(std::min(bytes, kFirstBytes));
  size_t size = 0;
  while (size < bytes) {
    if (size == buffer.size()) buffer = buffer.resized(std::min(2 * size, bytes), size);
    const size_t count = input.read(buffer.data() + size, buffer.size() - size);
    if (count == 0) break;
    size += count;
  }
  return buffer.slice(0, size);
}

ReadRequest with_input(const ReadRequest& request, InputStream& input) {
  return {.input = input,
          .columns = request.columns,
          .has_default = request.has_default,
          .settings = request.settings,
          .execution = request.execution,
          .functions = request.functions,
          .parameters = request.parameters,
          .temporary_folder = request.temporary_folder,
          .is_unused = request.is_unused,
          .reject = request.reject};
}

std::unique_ptr<FormatReader> read_adapted(const Format& format, const ReadRequest& request,
                                           std::unique_ptr<InputStream> input) {
  return std::make_unique<AdaptedReader>(format, request, std::move(input));
}

}  // namespace varve
