package dev.cellar.sql;

import com.zaxxer.hikari.HikariConfig;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What differs between the databases. Everything else is one SQL for all of them. */
public interface Dialect {
  void configure(HikariConfig pool);

  /**
   * Refuses a server that could lose or reject what Cellar accepts, and returns the engine's name.
   */
  String inspect(Sql sql) throws SQLException;

  /** Refuses a server whose settings have since been changed to ones that it would not accept. */
  default void reinspect(Sql sql) throws SQLException {}

  /**
   * Whether it runs in this process, where writers take turns and a statement costs no round trip.
   */
  boolean embedded();

  /** Begins a transaction, which the connection's commit or rollback ends. */
  void begin(Connection connection) throws SQLException;

  /** The type of a byte string that can be indexed. */
  String binary(int maxBytes);

  /** The statements that create a table, if it is missing, clustered on its primary key. */
  List<String> createTable(String name, String columnsAndPrimaryKey, @Nullable Index index);

  /** The same for a table of small rows that has only its primary key. */
  String createClustered(String name, String columnsAndPrimaryKey);

  /**
   * The end of an INSERT by which a row whose key exists takes the new {@code columns} and {@code
   * version}, if that version is higher than its own.
   */
  String unlessOlder(List<String> columns, String version);

  /** The table as written after FROM, such that its secondary index is used. */
  String usingIndex(String table);

  /** The table as written after FROM, such that its primary key is used. */
  String usingPrimaryKey(String table);

  /** Compares columns with values, in dictionary order, such that an index serves it. */
  Clause compare(List<String> columns, String operator, List<Object> values);

  /** Tests columns against so many rows of values, such that an index serves it. */
  String among(List<String> columns, int rows);

  /** A query for the names of the schema's tables. */
  String listTables();

  /** Wraps a query with an order and a limit of its own, so that it can stand in a UNION. */
  String unionMember(String query);

  /** A table's one secondary index. */
  record Index(boolean unique, String columns) {}
}
