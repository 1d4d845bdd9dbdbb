// storage/scan/scan_plan.h: which granules a scan has to read, and what is left to check in each.
#pragma once

#include <vector>

#include "expr/expression.h"
#include "storage/scan/scan.h"

namespace varve {

// Bit i is set if the indexes prove conjunct i true of every row. Those past the 64th are never proven.
using ProvenConjuncts = uint64_t;

inline ProvenConjuncts proof_of(size_t conjunct) { return conjunct < 64 ? uint64_t{1} << conjunct : 0; }

struct PlannedGranule {
  uint32_t part = 0;
  uint32_t granule = 0;
  ProvenConjuncts proven = 0;

  // Only under FINAL: none of its rows passes the filter as stored, but they may still combine with others.
  bool fails_filter = false;
};

struct ScanPlan {
  Expressions conjuncts;                 // Over the ids of id_of(). Any that can throw come last, in the user's order.
  std::vector<PlannedGranule> granules;  // In the order of the parts and their rows.
  ScanEstimate estimate;
};

// Whether the scan has to combine rows. FINAL does nothing in a table that keeps them all.
inline bool combines_rows(const ScanRequest& request) {
  return request.final && request.schema->combining.kind != CombiningPolicy::Kind::keep_all;
}

ScanPlan plan_scan(const ScanRequest& request);

}  // namespace varve
