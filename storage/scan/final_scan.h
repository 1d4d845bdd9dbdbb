// storage/scan/final_scan.h: a scan that combines rows with equal keys, as a merge of all the parts would.
//
// Each morsel is a slice of the keys. A slice that only one part reaches is read as in a plain scan. Where parts
// overlap and the policy only chooses among rows, their keys are merged to find the rows that are left, and those are
// then read from each part in place, filter first. Only sums, aggregates and small results are gathered in key order.
#pragma once

#include "storage/scan/scan.h"

namespace varve {

SourcePtr make_final_scan(ScanRequest request, Execution& execution);

}  // namespace varve
