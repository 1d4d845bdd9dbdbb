#include "replication/log/lineage.h"

#include <algorithm>

#include "core/error.h"
#include "replication/log/line_reader.h"

namespace varve {
namespace {

constexpr int kStandingFormatVersion = 1;

// Whether a key that both have holds no value that is in both. An entry that INSERTs share is a key with several, of
// which a deletion may have made one side forget some.
template <typename Map>
bool contradict(const Map& left, const Map& right) {
  for (auto first = left.begin(); first != left.end();) {
    const auto end = left.upper_bound(first->first);
    const auto [others, others_end] = right.equal_range(first->first);
    if (others != others_end && std::find_first_of(first, end, others, others_end) == end) return true;
    first = end;
  }
  return false;
}

}  // namespace

std::string Standing::text() const {
  std::string text = fmt::format("format version: {}\n{}entries: {}\nmark: {}\n", kStandingFormatVersion,
                                 epochs_to_text(epochs), next_index, mark);
  for (const auto& [name, replica] : known) {
    text += fmt::format("replica: {}\nnode: {}\naddress: {}\n", name, replica.node, replica.address);
  }
  return text;
}

Standing Standing::parse(std::string_view text) {
  LineReader in(text, "A replica's standing");
  in.require_version("format version", kStandingFormatVersion);
  Standing standing{read_epochs(in), in.number(in.field("entries")), std::string(in.field("mark"))};
  while (in.next_starts_with("replica: ")) {
    KnownReplica& replica = standing.known[std::string(in.field("replica"))];
    replica.node = in.field("node");
    replica.address = in.field("address");
  }
  return standing;
}

Kinship kinship(const Standing& replica, const LogHead& log) {
  const auto [own, missed] = std::ranges::mismatch(replica.epochs, log.epochs);
  if (missed == log.epochs.end()) {
    const bool is_within = own == replica.epochs.end() && replica.next_index <= log.entries;
    return is_within ? Kinship::follows : Kinship::log_is_behind;
  }
  const bool is_before_missed_epochs =
      own == replica.epochs.end() && replica.next_index <= *std::min_element(missed, log.epochs.end());
  return is_before_missed_epochs ? Kinship::follows : Kinship::diverged;
}

Restoration plan_restoration(std::span<const Standing> replicas) {
  const auto epoch_count = [](const Standing& replica) { return replica.epochs.size(); };
  const auto latest = std::ranges::max_element(replicas, {}, epoch_count);
  const LogHead endless{.entries = UINT64_MAX, .epochs = latest->epochs};

  size_t source = latest - replicas.begin();
  for (size_t i = 0; i < replicas.size(); ++i) {
    const bool is_further = replicas[i].next_index > replicas[source].next_index;
    if (is_further && kinship(replicas[i], endless) == Kinship::follows) source = i;
  }
  Restoration plan{source, {.entries = replicas[source].next_index, .epochs = latest->epochs}};
  plan.log.epochs.push_back(plan.log.entries);
  return plan;
}

std::string entry_mark(uint64_t index, const LogEntry& entry) {
  return fmt::format("{} {} {} {}", index, entry.create_time, entry.block_id, entry.source_replica);
}

bool marks_differ(const std::string& left, const std::string& right) {
  return !left.empty() && !right.empty() && left != right;
}

bool can_precede(const LogState& earlier, const LogState& later) {
  const auto has_fewer_blocks = [&](const auto& item) { return later.next_block(item.first) < item.second; };
  return std::ranges::none_of(earlier.next_blocks, has_fewer_blocks) && !contradict(earlier.parts, later.parts) &&
         !contradict(earlier.recent_inserts.passing(), later.recent_inserts.passing());
}

}  // namespace varve
