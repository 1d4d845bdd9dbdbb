// query/operators/window/frames.h: which rows each row of a window sees.
#pragma once

#include <vector>

#include "query/operators/window.h"

namespace varve {

// The rows from `begin` up to but not including `end`.
struct RowRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  size_t size() const { return end - begin; }
  bool operator==(const RowRange&) const = default;
};

// Whole partitions in their order. Peers are the rows of a partition that its ORDER BY does not tell apart.
class WindowRows {
 public:
  WindowRows(Chunk sorted, std::span<const SortKey> partition_by, std::span<const SortKey> order_by);

  const Chunk& chunk() const { return chunk_; }
  size_t size() const { return chunk_.rows; }
  RowRange partition(size_t row) const { return partitions_[partition_of_[row]]; }
  RowRange peers(size_t row) const { return peer_groups_[peer_group_of_[row]]; }
  size_t peer_group(size_t row) const { return peer_group_of_[row]; }

  // For each row. A frame is never reversed, and its ends never move back.
  std::vector<RowRange> frames(const WindowFrame& frame) const;

 private:
  struct Edge {
    WindowFrame::Unit unit;
    const FrameBound& bound;
    int64_t distance;  // In rows or in peer groups.
    bool is_end;
  };

  uint32_t find(const Edge& edge, size_t row) const;
  uint32_t edge_by_value(size_t row, const FrameBound& bound, bool is_end) const;

  Chunk chunk_;
  std::span<const SortKey> order_by_;
  std::vector<RowRange> partitions_;
  std::vector<RowRange> peer_groups_;
  std::vector<uint32_t> partition_of_;
  std::vector<uint32_t> peer_group_of_;
};

// Throws if the frame makes no sense, or does not suit the window's ORDER BY.
void check_frame(const WindowFrame& frame, const Window& window);

}  // namespace varve
