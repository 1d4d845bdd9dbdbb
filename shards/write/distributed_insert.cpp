#include "shards/write/distributed_insert.h"

#include <algorithm>

#include "core/log.h"
#include "core/text/strings.h"
#include "query/insert/batches.h"
#include "query/insert/identity.h"
#include "query/insert/row_completer.h"
#include "query/operators/spill/chunk_image.h"
#include "shards/distributed_table.h"
#include "shards/service.h"
#include "shards/write/router.h"
#include "shards/write/sharded_write.h"
#include "sql/printer.h"

namespace varve::shards {
namespace {

// So many are split on all cores and then sent, so that their images take little memory.
constexpr size_t kChunksPerWorker = 4;

Opening opening_of(const DistributedTable& table, const TableDefinition& definition, const QueryContext& context) {
  Opening opening{RemoteStatement::through(table.name(context), context), table.arguments().table};
  opening.statement.sql = "INSERT INTO " + to_sql(opening.table);
  opening.statement.writes = true;
  for (const TableColumn& column : definition.columns) {
    if (!column.is_stored()) continue;
    opening.columns.push_back({column.name, column.type, column.is_ordinary() ? "" : to_sql(*column.default_value)});
  }
  return opening;
}

// One chunk, divided among the shards.
struct SplitChunk {
  InputChunk placement;  // One column, with the position of each row's shard.
  std::vector<std::string> images;
  std::vector<size_t> rows;
};

SplitChunk split_among(size_t shard_count, const Chunk& stored, const std::vector<uint32_t>& shards) {
  std::vector<std::vector<uint32_t>> selections(shard_count);
  for (uint32_t row = 0; row < shards.size(); ++row) selections[shards[row]].push_back(row);

  Vector placement = Vector::allocate(TypeId::uint32, shards.size());
  std::ranges::copy(shards, placement.mutable_values<uint32_t>().begin());
  SplitChunk split{.placement = {.chunk = {{std::move(placement)}, shards.size()}}};
  for (const std::vector<uint32_t>& selected : selections) {
    std::string& image = split.images.emplace_back();
    if (!selected.empty()) append_chunk_image(selected.size() == stored.rows ? stored : stored.take(selected), image);
    split.rows.push_back(selected.size());
  }
  return split;
}

class DistributedInsert {
 public:
  DistributedInsert(const DistributedTable& table, const ForwardedInsert& insert, const Cluster& cluster, Nodes& nodes,
                    const InputChunk& first, const QueryContext& context)
      : insert_(insert),
        cluster_(cluster),
        context_(context),
        completer_(insert.definition, insert.supplied, context.functions),
        router_(table.arguments().sharding_key, cluster, insert, first, context),
        write_(nodes, cluster, opening_of(table, *insert.definition, context), context),
        values_(columns_at(*insert.definition, insert.supplied)),
        placement_({{"shard", TypeId::uint32}}),
        sent_(cluster.shards.size()) {
    if (!insert.identity || !insert.is_select || router_.is_repeatable()) return;
    throw Error(ErrorCode::NOT_IMPLEMENTED,
                "insert_deduplication_token is not implemented for an INSERT SELECT whose sharding key would send the "
                "same rows elsewhere next time. Select the key's columns, or leave the token out.");
  }

  void write(std::vector<InputChunk> batch) {
    if (hashes_rows()) values_.add(batch, context_.execution);
    const size_t step = kChunksPerWorker * context_.execution.workers();
    for (size_t first = 0; first < batch.size(); first += step) {
      send(split(std::span(batch).subspan(first, std::min(step, batch.size() - first))));
    }
    write_.end_batch();
  }

  InsertResult commit() {
    write_.prepare();
    const CommitReport report = write_.commit(identity());
    report.require_complete(router_.is_repeatable());
    InsertResult result{.copies = report.fewest_copies()};
    for (const Shard& shard : cluster_.shards) {
      if (!report.has_new_rows(shard.number)) continue;
      result.rows += sent_[shard.number - 1].rows;
      context_.execution.progress().written_bytes += sent_[shard.number - 1].bytes;
    }
    context_.execution.progress().written_rows += result.rows;
    result.deduplicated = result.rows == 0;
    return result;
  }

  uint64_t rows() const { return rows_; }

 private:
  struct Sent {
    uint64_t rows = 0;
    uint64_t bytes = 0;
  };

  bool hashes_rows() const { return insert_.identity && !insert_.is_select; }

  std::vector<SplitChunk> split(std::span<InputChunk> inputs) {
    std::vector<uint64_t> first_rows;
    first_rows.reserve(inputs.size());
    for (const InputChunk& input : inputs) first_rows.push_back(std::exchange(rows_, rows_ + input.chunk.rows));
    std::vector<SplitChunk> chunks(inputs.size());
    context_.execution.for_each(inputs.size(), [&](size_t /*worker*/, size_t i) {
      const InputChunk input = std::exchange(inputs[i], {});
      const Chunk stored = completer_.complete(input, first_rows[i]);
      chunks[i] = split_among(cluster_.shards.size(), stored, router_.route(input.chunk, stored, first_rows[i]));
    });
    return chunks;
  }

  void send(const std::vector<SplitChunk>& chunks) {
    for (const SplitChunk& chunk : chunks) {
      if (hashes_rows()) placement_.add({&chunk.placement, 1}, context_.execution);
      std::vector<size_t> receivers;
      for (size_t shard = 0; shard < chunk.rows.size(); ++shard) {
        if (chunk.rows[shard] > 0) receivers.push_back(shard);
      }
      write_.open(receivers);
      for (const size_t shard : receivers) {
        write_.send(shard, chunk.images[shard]);
        sent_[shard].rows += chunk.rows[shard];
        sent_[shard].bytes += chunk.images[shard].size();
      }
    }
  }

  // It covers where the rows went. If a shard took other rows for a repetition, some would be stored nowhere.
  std::optional<InsertIdentity> identity() const {
    std::optional<InsertIdentity> identity = insert_.identity;
    if (!identity) return std::nullopt;
    std::string text = hashes_rows() ? values_.finish() + placement_.finish() : identity->data;
    for (const Shard& shard : cluster_.shards) {
      if (insert_.is_select && shard.weight > 0) text += fmt::format(" {}:{}", shard.number, shard.weight);
    }
    identity->data = identity_of_text(text);
    return identity;
  }

  const ForwardedInsert& insert_;
  const Cluster& cluster_;
  const QueryContext& context_;
  const RowCompleter completer_;
  const Router router_;
  ShardedWrite write_;
  RowsIdentity values_;
  RowsIdentity placement_;
  uint64_t rows_ = 0;
  std::vector<Sent> sent_;
};

}  // namespace

InsertResult insert_into_shards(const DistributedTable& table, const ForwardedInsert& insert, Service& service,
                                const QueryContext& context) try {
  const Cluster cluster = service.cluster(table.arguments().cluster);
  if (!table.arguments().sharding_key && cluster.shards.size() > 1) {
    throw Error(ErrorCode::STORAGE_REQUIRES_PARAMETER,
                "Table {} has no sharding key, and its cluster has several shards. Create it with one, such as "
                "rand(), or insert into {} on a shard.",
                table.name(context), to_sql(table.arguments().table));
  }
  std::vector<InputChunk> batch = read_batch(insert.rows, context.execution);
  if (batch.empty()) return {};
  DistributedInsert running(table, insert, cluster, service.nodes(), batch.front(), context);
  while (!batch.empty()) {
    running.write(std::move(batch));
    batch = read_batch(insert.rows, context.execution);
  }
  const InsertResult result = running.commit();
  if (result.rows < running.rows()) {
    log::info("An INSERT of {} rows into {} repeats an earlier one, so it stored {} of them.", running.rows(),
              table.name(context), result.rows);
  }
  return result;
} catch (const PeerFailure& failure) {  // One during the commit is in its report.
  throw Error(failure.code(), "Nothing was written, so repeat the statement. {}", failure.message());
}

}  // namespace varve::shards
