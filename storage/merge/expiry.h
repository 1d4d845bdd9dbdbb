// storage/merge/expiry.h: TTL. What a merge removes because its time has come, and when a part needs such a merge.
//
// A part stores the bounds of its deadlines under each rule. One that is older than a rule has the rule's inputs read
// instead, once. Nothing here reads a clock, so replicas that are given the same time agree.
#pragma once

#include <vector>

#include "core/run/execution.h"
#include "storage/scan/scan.h"

namespace varve {

// When anything in the part first expires; or kNever.
int64_t first_expiry(const TableSchema& schema, const Part& part, const Execution& execution);

// When a background merge of the part alone is due; or kNever. That is as soon as all of it has expired. If only some
// has, a part that was just rewritten for that reason first waits, the longer the larger it is.
int64_t expiry_merge_time(const TableSchema& schema, const Part& part, const Execution& execution);

// The TTL rules of one merge.
class Expiry {
 public:
  Expiry(const TableSchema& schema, int64_t time);  // A time of zero applies no rule.

  // Leaves out the inputs of which no row would be left, where that cannot change what becomes of the others.
  void drop_expired_parts(std::vector<VisiblePart>& inputs, const Execution& execution) const;

  // Takes expired rows out of `order`, and resets the expired values in the rows of `values` that are left.
  void apply(Chunk& values, std::vector<uint32_t>& order);
  bool has_found_any() const { return has_found_any_; }

  // The schema to write those rows with, in which a value that has been reset has no deadline.
  TableSchema schema_afterwards(TableSchema schema) const;

 private:
  const TableSchema& schema_;
  const int64_t time_;
  bool has_found_any_ = false;
};

}  // namespace varve
