// storage/catalog/transaction.h: changes that Catalog::commit() makes all together or not at all, in their order.
//
// A change that cannot be made fails the commit with the code beside it. Any change to a table that is gone fails with
// TABLE_IS_DROPPED. Names must be unique only at the end, so two renames can exchange tables.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "storage/catalog/data_file.h"
#include "storage/catalog/part_name.h"

namespace varve {

class ByteReader;
class ByteWriter;

// The owner of entries that belong to no table.
inline constexpr TableId kServerScope{};

class Transaction {
 public:
  struct Change {
    // Stored in the journal, so new kinds go at the end.
    enum class Kind : uint8_t {
      create_database,
      drop_database,
      create_table,
      drop_table,
      rename_table,
      set_definition,
      set_next_block,
      add_part,
      append_part,
      remove_part,
      remove_all_parts,
      put,
      erase,
      retire_file,
      carry_file,
      keep_parts,
    };

    Kind kind = Kind::put;
    TableId table;
    std::string database;
    std::string name;  // Of a table or an entry.
    std::string text;  // A definition, or an entry's value.
    PartName part;
    DataFilePtr file;
  };

  void create_database(std::string name, std::string definition);  // DATABASE_ALREADY_EXISTS.
  void drop_database(std::string name);                            // UNKNOWN_DATABASE; its tables must go too.

  // UNKNOWN_DATABASE and TABLE_ALREADY_EXISTS.
  void create_table(TableId table, std::string database, std::string name, std::string definition);
  void rename_table(TableId table, std::string database, std::string name);
  void drop_table(TableId table);  // With its parts and entries.
  void set_definition(TableId table, std::string definition);

  // Replaces the parts that `name` covers, one of the same name included. Does nothing if another part covers it.
  // A file must have been synced or left unsynced, and may be named any number of times.
  void add_part(TableId table, PartName name, DataFilePtr file);

  // Adds a part under the table's next block number, so that block order is commit order.
  void append_part(TableId table, std::string partition, DataFilePtr file);
  void remove_part(TableId table, PartName name);  // NO_SUCH_DATA_PART.
  void remove_all_parts(TableId table);

  // Entries mean nothing to the catalog. One with a file keeps it through restarts, hidden from queries: that is how
  // a part is prepared under an attempt's id, or kept for peers after it was replaced.
  void put(TableId scope, std::string key, std::string value, DataFilePtr file = nullptr);
  void erase(TableId scope, std::string key);  // A missing key is no error.

  // Copies the table as it is at this point, with its entries, into the server's under `prefix`. See kept_table.h.
  void keep_parts(TableId table, std::string prefix);

  void add(Change change) { changes_.push_back(std::move(change)); }
  void add(const Transaction& other);
  const std::vector<Change>& changes() const { return changes_; }
  bool empty() const { return changes_.empty(); }

  void write(ByteWriter& out) const;
  static Transaction read(ByteReader& in, const std::function<DataFilePtr(RandomId)>& find_file);

 private:
  std::vector<Change> changes_;
};

}  // namespace varve
