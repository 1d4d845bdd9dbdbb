#include "sql/set_changes.h"

namespace varve {

SetChanges::SetChanges(const ast::Settings& assignments) {
  for (const ast::Setting& assignment : assignments) {
    if (assignment.name.starts_with(kParameterPrefix)) {
      parameters[assignment.name.substr(kParameterPrefix.size())] = assignment.value.string();
    } else {
      settings.push_back(assignment);
    }
  }
}

}  // namespace varve
