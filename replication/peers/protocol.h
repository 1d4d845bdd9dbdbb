// replication/peers/protocol.h: what nodes ask of each other. Every request is safe to repeat.
//
// A file moves in pieces of bounded size, so a transfer needs little memory and can resume.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "replication/log/entry.h"

namespace varve {

inline constexpr int kPeerProtocolVersion = 1;
inline constexpr size_t kPieceBytes = size_t{4} << 20;

struct FilePiece {
  uint64_t checksum = 0;  // Of the whole file.
  uint64_t file_bytes = 0;
  uint64_t offset = 0;
  std::string bytes;
};

struct PeerRequest {
  enum class Verb : uint8_t {
    identify,   // Who are you? The only request that is not for a replica.
    store,      // Keep these `pieces` of an INSERT that is about to commit.
    discard,    // The files of these `pieces`, which have no bytes, will not be committed.
    settle,     // Do your queries see entry number `position`? Wait a moment before saying no.
    fetch,      // Give the piece of `part` that starts at `position`.
    state,      // Give your log state.
    inventory,  // What do you have? An answer also proves that the peer reads `lost` entries.
    doubt,      // Your file of `part` arrived damaged.
    standing,   // How far have you read? Unless `position` is zero, make that durable, and mark the entry before it.
  };

  Verb verb = Verb::identify;
  std::string replica_path;
  std::string table_id;
  std::vector<FilePiece> pieces;
  LogPart part;
  uint64_t position = 0;
  uint64_t layer = 0;  // Which of the part's files, counted from its newest overlay down.
};

struct PeerAnswer {
  enum class Holding : uint8_t { nothing, no_rows, file };

  // To identify.
  std::string node;
  uint64_t run_id = 0;

  bool is_settled = false;  // To settle.

  // To fetch.
  Holding holding = Holding::nothing;
  FilePiece piece;

  // To state, in the forms of log/binary.h. To standing, `log_state` has a Standing, or nothing without the replica.
  std::string log_state;
  std::string recipes;

  std::string inventory;  // To inventory and to state, in the form of log/loss.h. An older release sends none.
};

std::string encode(const PeerRequest& request);
std::string encode(const PeerAnswer& answer);

// These throw on anything that encode() of this version did not write.
PeerRequest decode_request(std::string_view bytes);
PeerAnswer decode_answer(std::string_view bytes);

}  // namespace varve
