package dev.cellar.testkit;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;

/** Looks into a node's database server the way a person with the {@code mysql} client would. */
public final class StoredRows {
  private StoredRows() {}

  /** How many versions the datastore's table holds, or -1 if there is no such table. */
  public static int count(String jdbcUrl, String datastore) throws SQLException {
    try (Connection connection = DatabaseServer.connect(jdbcUrl);
        Statement statement = connection.createStatement();
        ResultSet tables =
            connection
                .getMetaData()
                .getTables(connection.getCatalog(), null, "cells\\_%\\_" + datastore, null)) {
      if (!tables.next()) {
        return -1;
      }
      try (ResultSet count =
          statement.executeQuery("SELECT COUNT(*) FROM " + tables.getString("TABLE_NAME"))) {
        count.next();
        return count.getInt(1);
      }
    }
  }
}
