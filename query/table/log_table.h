// query/table/log_table.h: a system table that keeps its newest rows in memory until a timer or SYSTEM FLUSH LOGS.
#pragma once

#include "query/table/table.h"

namespace varve {

class LogTable : public Table {
 public:
  virtual void flush() = 0;
};

}  // namespace varve
