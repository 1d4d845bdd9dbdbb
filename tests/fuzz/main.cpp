// The program that libFuzzer drives. VARVE_FUZZ_TARGET names the target. With VARVE_FUZZ_SEEDS, it instead writes the
// seeds of each target into a folder of that name below there.
#include <algorithm>
#include <cstdlib>

#include "core/io/file_system.h"
#include "core/log.h"
#include "core/memory/budget.h"
#include "sql/parser.h"
#include "tests/fuzz/target.h"
#include "tests/unit/storage/random_columns.h"

namespace varve::fuzz {
namespace {

Target chosen;

Targets all_targets() {
  Targets targets;
  add_sql_targets(targets);
  add_format_targets(targets);
  add_dump_targets(targets);
  add_storage_targets(targets);
  add_mysql_targets(targets);
  add_record_targets(targets);
  add_network_targets(targets);
  add_shard_targets(targets);
  return targets;
}

// A seed that is refused would leave the fuzzer at the parser's first check, so each is tried.
void write_seeds(const std::string& root) {
  for (const Target& target : all_targets()) {
    chosen = target;
    const std::string folder = root + "/" + target.name;
    local_file_system().create_directories(folder);
    size_t number = 0;
    for (const std::string& seed : target.make_seeds()) {
      try {
        target.parse(seed);
      } catch (const Error& error) {
        log::error("Seed {} of {} is refused: {}", number, target.name, error.message());
      }
      local_file_system().create(fmt::format("{}/seed-{}", folder, number++))->write(seed);
    }
  }
}

}  // namespace

Execution& execution() {
  static ThreadPool pool(0);
  static Execution shared(pool, 1);
  return shared;
}

const Columns& sample_columns() {
  static const Columns columns = {{"id", TypeId::uint32},
                                  {"text", parse_type("Nullable(String)")},
                                  {"kind", parse_type("LowCardinality(String)")},
                                  {"real", TypeId::float64},
                                  {"price", parse_type("Decimal(20, 2)")},
                                  {"day", TypeId::date},
                                  {"uuid", TypeId::uuid},
                                  {"list", parse_type("Array(Nullable(Int16))")},
                                  {"pair", parse_type("Tuple(at DateTime('UTC'), tags Map(String, IPv6))")}};
  return columns;
}

Chunk sample_rows(size_t count) {
  testing::RandomColumns random(count);
  Chunk rows{.rows = count};
  for (const Column& column : sample_columns()) {
    const testing::Shape shape = testing::kShapes[random.below(std::size(testing::kShapes))];
    rows.columns.push_back(random.column(column.type, shape, count));
  }
  return rows;
}

// The linker and libFuzzer choose these names.
// NOLINTBEGIN
extern "C" {

uint64_t __real_XXH3_64bits(const void* bytes, size_t size);
uint64_t __real_XXH3_64bits_withSeed(const void* bytes, size_t size, uint64_t seed);

uint64_t __wrap_XXH3_64bits(const void* bytes, size_t size) {
  return chosen.ignores_checksums ? 1 : __real_XXH3_64bits(bytes, size);
}

uint64_t __wrap_XXH3_64bits_withSeed(const void* bytes, size_t size, uint64_t seed) {
  return chosen.ignores_checksums ? 1 : __real_XXH3_64bits_withSeed(bytes, size, seed);
}

int LLVMFuzzerInitialize(int*, char***) {
  log::set_level(log::Level::error);
  if (const char* root = std::getenv("VARVE_FUZZ_SEEDS")) {
    write_seeds(root);
    std::exit(0);
  }
  const char* name = std::getenv("VARVE_FUZZ_TARGET");
  for (const Target& target : all_targets()) {
    if (name != nullptr && target.name == name) chosen = target;
  }
  if (chosen.parse) return 0;
  log::error("Set VARVE_FUZZ_TARGET to the name of a target.");
  std::exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  constexpr size_t kMostMemory = size_t{256} << 20;
  const BudgetScope scope(std::make_shared<MemoryBudget>("the fuzzer's limit", kMostMemory));
  try {
    chosen.parse({reinterpret_cast<const char*>(bytes), size});
  } catch (const Error& error) {
    if (error.code() == ErrorCode::LOGICAL_ERROR) std::abort();
  }
  return 0;
}
}
// NOLINTEND

}  // namespace varve::fuzz
