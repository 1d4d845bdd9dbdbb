#include "replication/peers/protocol.h"

#include "core/error.h"
#include "replication/log/binary.h"

namespace varve {
namespace {

void require_version(ByteReader& in) {
  const uint64_t version = in.varint();
  if (version == kPeerProtocolVersion) return;
  throw Error(ErrorCode::UNEXPECTED_PACKET_FROM_SERVER,
              "The peer speaks version {} of the replication protocol, and this server speaks version {}.", version,
              kPeerProtocolVersion);
}

template <typename Enum>
Enum read_enum(ByteReader& in, Enum last) {
  const auto value = in.fixed<Enum>();
  if (value <= last) return value;
  throw Error(ErrorCode::UNEXPECTED_PACKET_FROM_SERVER, "The peer sent a message of the unknown kind {}.",
              static_cast<int>(value));
}

void write_piece(ByteWriter& out, const FilePiece& piece) {
  out.fixed(piece.checksum);
  out.varint(piece.file_bytes);
  out.varint(piece.offset);
  out.string(piece.bytes);
}

FilePiece read_piece(ByteReader& in) {
  return {in.fixed<uint64_t>(), in.varint(), in.varint(), std::string(in.string())};
}

}  // namespace

std::string encode(const PeerRequest& request) {
  std::string bytes;
  ByteWriter out(bytes);
  out.varint(kPeerProtocolVersion);
  out.fixed(request.verb);
  out.string(request.replica_path);
  out.string(request.table_id);
  write(out, request.part);
  out.varint(request.position);
  out.varint(request.layer);
  out.varint(request.pieces.size());
  for (const FilePiece& piece : request.pieces) write_piece(out, piece);
  return bytes;
}

PeerRequest decode_request(std::string_view bytes) {
  ByteReader in(bytes);
  require_version(in);
  PeerRequest request;
  request.verb = read_enum(in, PeerRequest::Verb::standing);
  request.replica_path = in.string();
  request.table_id = in.string();
  read(in, request.part);
  request.position = in.varint();
  request.layer = in.varint();
  for (size_t left = in.count(); left > 0; --left) request.pieces.push_back(read_piece(in));
  return request;
}

std::string encode(const PeerAnswer& answer) {
  std::string bytes;
  ByteWriter out(bytes);
  out.varint(kPeerProtocolVersion);
  out.string(answer.node);
  out.fixed(answer.run_id);
  out.fixed<uint8_t>(answer.is_settled);
  out.fixed(answer.holding);
  out.string(answer.log_state);
  out.string(answer.recipes);
  write_piece(out, answer.piece);
  out.string(answer.inventory);
  return bytes;
}

PeerAnswer decode_answer(std::string_view bytes) {
  ByteReader in(bytes);
  require_version(in);
  PeerAnswer answer;
  answer.node = in.string();
  answer.run_id = in.fixed<uint64_t>();
  answer.is_settled = in.fixed<uint8_t>() != 0;
  answer.holding = read_enum(in, PeerAnswer::Holding::file);
  answer.log_state = in.string();
  answer.recipes = in.string();
  answer.piece = read_piece(in);
  if (!in.at_end()) answer.inventory = in.string();
  return answer;
}

}  // namespace varve
