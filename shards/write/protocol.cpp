#include "shards/write/protocol.h"

#include "replication/peers/peer_network.h"
#include "sql/parser.h"

namespace varve::shards {

Opening Opening::decode(std::string_view message) {
  ByteReader in(message);
  Opening opening{.statement = RemoteStatement::read(in)};
  opening.table.database = in.string();
  opening.table.table = in.string();
  opening.columns.resize(in.count());
  for (SentColumn& column : opening.columns) {
    column.name = in.string();
    column.type = parse_type(in.string());
    column.materialized_by = in.string();
  }
  opening.is_move = in.varint() != 0;
  return opening;
}

std::string Opening::encode() const {
  std::string message;
  ByteWriter out(message);
  statement.write(out);
  out.string(table.database);
  out.string(table.table);
  out.varint(columns.size());
  for (const SentColumn& column : columns) {
    out.string(column.name);
    out.string(column.type.name());
    out.string(column.materialized_by);
  }
  out.varint(is_move);
  return message;
}

Readiness Readiness::decode(std::string_view message) {
  ByteReader in(message);
  return {.spread = in.fixed<Spread>(), .is_writable = in.varint() != 0, .deduplicates = in.varint() != 0};
}

std::string Readiness::encode() const {
  std::string message;
  ByteWriter out(message);
  out.fixed(spread);
  out.varint(is_writable);
  out.varint(deduplicates);
  return message;
}

std::string start_message(Step step) {
  std::string message(kStepBytes, '\0');
  message[0] = static_cast<char>(step);
  return message;
}

Step step_of(std::string_view message) { return static_cast<Step>(ByteReader(message).bytes(kStepBytes)[0]); }

std::string encode_commit(const std::optional<InsertIdentity>& identity) {
  std::string message = start_message(Step::commit);
  if (!identity) return message;
  ByteWriter out(message);
  out.string(identity->data);
  out.string(identity->token);
  return message;
}

std::optional<InsertIdentity> decode_commit(std::string_view message) {
  VARVE_ASSERT(step_of(message) == Step::commit);
  ByteReader in(message.substr(kStepBytes));
  if (in.at_end()) return std::nullopt;
  return InsertIdentity{.data = std::string(in.string()), .token = std::string(in.string())};
}

std::string encode_outcome(const CommitOutcome& outcome) {
  std::string message;
  ByteWriter out(message);
  out.varint(outcome.deduplicated);
  out.varint(outcome.copies);
  return message;
}

CommitOutcome decode_outcome(std::string_view message) {
  ByteReader in(message);
  return {.deduplicated = in.varint() != 0, .copies = in.varint()};
}

std::string receive_next(PeerStream& stream) {
  std::optional<std::string> message = stream.receive();
  if (!message) throw PeerFailure("The other node ended the call too soon.");
  return *std::move(message);
}

}  // namespace varve::shards
