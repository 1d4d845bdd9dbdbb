// Usage: Check current|seatunnel|waterdrop URL, with that driver on the class path. Copies `source` to `copy`.
import java.sql.*;
import java.util.*;

public class Check {
  interface Action {
    void run() throws Exception;
  }

  static String driver;
  static String url;

  static Connection connect(String... keysAndValues) throws SQLException {
    Properties properties = new Properties();
    properties.setProperty("user", "default");
    properties.setProperty("password", "");
    for (int i = 0; i < keysAndValues.length; i += 2) properties.setProperty(keysAndValues[i], keysAndValues[i + 1]);
    return DriverManager.getConnection(url, properties);
  }

  static void expect(Object got, String wanted) {
    if (!String.valueOf(got).contains(wanted))
      throw new AssertionError(got + " lacks " + wanted);
  }

  static void expectFailure(Action action, String wanted) {
    try {
      action.run();
    } catch (Exception failure) {
      StringBuilder messages = new StringBuilder();
      for (Throwable cause = failure; cause != null; cause = cause.getCause()) messages.append(cause);
      expect(messages, wanted);
      return;
    }
    throw new AssertionError("Nothing failed with " + wanted);
  }

  static List<String> column(ResultSet rows, String name) throws SQLException {
    List<String> values = new ArrayList<>();
    while (rows.next()) values.add(rows.getString(name));
    return values;
  }

  static ResultSet query(Connection connection, String sql) throws SQLException {
    return connection.createStatement().executeQuery(sql);
  }

  static void readMetadata(Connection connection) throws SQLException {
    String database = url.substring(url.lastIndexOf('/') + 1);
    DatabaseMetaData metadata = connection.getMetaData();
    if (!driver.equals("waterdrop"))
      expect(metadata.getDatabaseProductVersion(), "26.7");
    expect(column(metadata.getSchemas(), "TABLE_SCHEM"), database);
    expect(new TreeSet<>(column(metadata.getTables(null, database, "%", null), "TABLE_NAME")), "[copy, source]");
    expect(column(metadata.getTables(null, database, "copy", new String[] {"TABLE"}), "TABLE_NAME"), "[copy]");
    expect(column(metadata.getColumns(null, database, "source", "%"), "COLUMN_NAME"), "[id, u16, u32, u64");
    expect(column(metadata.getTypeInfo(), "TYPE_NAME"), "String");
    expect(column(query(connection, "desc source"), "type"), "[UInt8, UInt16");
    if (driver.equals("current"))
      expect(column(metadata.getPrimaryKeys(null, database, "source"), "COLUMN_NAME"), "[id]");
    if (!driver.equals("waterdrop"))
      expect(column(metadata.getFunctions(null, null, "low%"), "FUNCTION_NAME"), "lower");

    String seaTunnelAsks = "select engine,create_table_query,engine_full,data_paths,sorting_key from system.tables";
    String where = " where database = '" + database + "' and name = 'copy'";
    expect(column(query(connection, seaTunnelAsks + where), "sorting_key"), "[id]");
  }

  // A driver does not always take back the class that it gives.
  static Object writable(Statement insert, ResultSet rows, int column) throws SQLException {
    Object value = rows.getObject(column);
    String type = rows.getMetaData().getColumnTypeName(column);
    if (driver.equals("current")) {
      boolean writesRowBinary = insert.getClass().getSimpleName().equals("WriterStatementImpl");
      if (value instanceof java.sql.Date day)
        return day.toLocalDate();
      if (value instanceof Timestamp)
        return rows.getObject(column, java.time.ZonedDateTime.class);
      if (value instanceof Array array && writesRowBinary)
        return array.getArray();
      if (value instanceof Object[] fields && !writesRowBinary)
        return insert.getConnection().createStruct(type, fields);
    }
    if (driver.equals("waterdrop") && type.equals("Array(Int32)")) {
      return Arrays.stream((int[]) rows.getArray(column).getArray()).boxed().toList();
    }
    return value;
  }

  static void copyEveryType(Connection connection) throws SQLException {
    ResultSet rows = query(connection, "SELECT * FROM source ORDER BY id");
    List<String> names = new ArrayList<>();
    for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) names.add(rows.getMetaData().getColumnName(i));
    String marks = String.join(", ", Collections.nCopies(names.size(), "?"));
    PreparedStatement insert =
        connection.prepareStatement("INSERT INTO copy (" + String.join(", ", names) + ") VALUES (" + marks + ")");
    String seen = "";
    while (rows.next()) {
      seen = rows.getObject("uid") + " " + rows.getString("u64") + " " + rows.getObject("d32");
      for (int i = 1; i <= names.size(); i++) insert.setObject(i, writable(insert, rows, i));
      insert.addBatch();
    }
    expect(seen, "00112233-4455-6677-8899-aabbccddeeff 18446744073709551615 -1234567.89");
    insert.executeBatch();
  }

  static void bindParameters(Connection connection) throws SQLException {
    PreparedStatement select =
        connection.prepareStatement("SELECT concat(?, toString(id)) AS s FROM source WHERE id = ?");
    select.setString(1, "it's\t");
    select.setInt(2, 255);
    expect(column(select.executeQuery(), "s"), "[it's\t255]");

    Statement limited = connection.createStatement();
    limited.setMaxRows(3);
    expect(column(limited.executeQuery("SELECT number FROM numbers(100000)"), "number"), "[0, 1, 2]");
  }

  static void seeErrors(Connection connection) throws SQLException {
    expectFailure(() -> query(connection, "SELECT * FROM absent"), "UNKNOWN_TABLE");
    ResultSet rows = query(connection, "SELECT number, throwIf(number = 900000, 'late') FROM numbers(1000000)");
    expectFailure(() -> column(rows, "number"), "Exception");

    if (driver.equals("waterdrop"))
      return; // It does not pass a timeout on.
    Statement bounded = connection.createStatement();
    bounded.setQueryTimeout(1);
    expectFailure(
        () -> bounded.executeQuery("SELECT count() FROM numbers(100000000000) WHERE number % 7 = 9"), "TIMEOUT");
  }

  // The statement is silent for longer than the driver waits.
  static void outlastTheSocketTimeout() throws SQLException {
    String slow = "INSERT INTO copy (id) SELECT 1 WHERE sleep(2.4) + sleep(2.5) + sleep(2.6) + sleep(2.7)";
    long start = System.nanoTime();
    try (Connection connection = connect("socket_timeout", "8000")) {
      connection.createStatement().execute(slow);
    }
    expect(System.nanoTime() - start > 8e9, "true");
  }

  public static void main(String[] arguments) throws Exception {
    driver = arguments[0];
    url = arguments[1];
    try (Connection connection = connect()) {
      expect(connection.isValid(30), "true");
      readMetadata(connection);
      copyEveryType(connection);
      bindParameters(connection);
      seeErrors(connection);
    }
    if (driver.equals("current")) {
      copyEveryType(connect("beta.row_binary_for_simple_insert", "true", "decompress", "true"));
      copyEveryType(connect("client.use_http_compression", "true", "decompress", "true"));
    }
    outlastTheSocketTimeout();
    System.exit(0);
  }
}
