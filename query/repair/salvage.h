// query/repair/salvage.h: makes one part of what survives of a lost one.
#pragma once

#include <vector>

#include "query/engines/merge_tree_base.h"

namespace varve {

// `survivors` are in order, and may be from before a change of type, which is then made again. Null if no row is left.
DataFilePtr salvage_parts(const MergeTreeBase& table, const DefinitionPtr& definition,
                          std::vector<ActivePart> survivors, Execution& execution);

}  // namespace varve
