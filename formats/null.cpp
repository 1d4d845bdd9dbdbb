// Null: computes a result and writes none of it.
#include "formats/registry.h"

namespace varve {
namespace {

class NullWriter final : public FormatWriter {
 public:
  void write(const Chunk&) override {}
  void finish(const ResultSummary&) override {}
};

}  // namespace

void register_null(FormatRegistry& registry) {
  registry.add({.name = "Null", .content_type = kPlainText, .make_writer = [](const WriteRequest&) {
                  return std::make_unique<NullWriter>();
                }});
}

}  // namespace varve
