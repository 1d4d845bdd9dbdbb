#include "shards/write/commit_report.h"

#include <algorithm>
#include <map>

#include "core/text/strings.h"

namespace varve::shards {
namespace {

// Any other error may come after the commit.
bool is_refusal(const Error& error) {
  constexpr ErrorCode kRefusals[] = {ErrorCode::BAD_ARGUMENTS, ErrorCode::INCORRECT_DATA, ErrorCode::METADATA_MISMATCH,
                                     ErrorCode::TABLE_IS_READ_ONLY, ErrorCode::TOO_FEW_LIVE_REPLICAS};
  return std::ranges::count(kRefusals, error.code()) > 0;
}

std::string sentence(std::string_view start, const std::vector<std::string>& titles) {
  return titles.empty() ? "" : fmt::format(" {}: {}.", start, join(titles, ", "));
}

std::string_view remedy(bool knows_repeat, bool is_routing_repeatable) {
  if (!is_routing_repeatable) {
    return "The sharding key would send the rows elsewhere next time, so delete those that were stored before you "
           "repeat the statement.";
  }
  if (knows_repeat) return "Repeat the statement unchanged, on any node: it completes the INSERT with no duplicate.";
  return "Repeating the statement would store some rows twice. With an insert_deduplication_token it would not have.";
}

}  // namespace

const Error* CommitReport::first_failure() const {
  for (const ShareFate& fate : fates) {
    if (fate.failure) return &*fate.failure;
  }
  return nullptr;
}

void CommitReport::require_complete(bool is_routing_repeatable) const {
  const Error* cause = first_failure();
  if (!cause) return;
  std::vector<std::string> holding;
  std::vector<std::string> lacking;
  std::vector<std::string> in_doubt;
  for (const ShareFate& fate : fates) {
    if (fate.outcome) {
      holding.push_back(fate.title);
    } else {
      (fate.failure && !is_refusal(*fate.failure) ? in_doubt : lacking).push_back(fate.title);
    }
  }
  if (lacking.size() == fates.size()) throw Error(*cause);
  throw Error(ErrorCode::UNKNOWN_STATUS_OF_INSERT, "The INSERT failed at its commit.{}{}{} {} The cause: {}",
              sentence("These hold their rows", holding), sentence("These did not store theirs", lacking),
              sentence("These may or may not hold theirs", in_doubt),
              remedy(std::ranges::all_of(fates, &ShareFate::knows_repeat), is_routing_repeatable), cause->message());
}

bool CommitReport::has_new_rows(uint32_t shard_number) const {
  return std::ranges::any_of(fates, [&](const ShareFate& fate) {
    return fate.shard_number == shard_number && fate.outcome && !fate.outcome->deduplicated;
  });
}

size_t CommitReport::fewest_copies() const {
  std::map<uint32_t, size_t> copies;
  for (const ShareFate& fate : fates) copies[fate.shard_number] += fate.outcome ? fate.outcome->copies : 0;
  size_t fewest = copies.empty() ? 1 : SIZE_MAX;
  for (const auto& [shard, count] : copies) fewest = std::min(fewest, count);
  return fewest;
}

}  // namespace varve::shards
