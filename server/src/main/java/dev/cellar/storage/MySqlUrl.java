package dev.cellar.storage;

import java.util.Properties;

/** A MySQL or MariaDB server's URL, and what MariaDB's driver needs to reach it safely. */
public record MySqlUrl(String text) {
  public String forDriver() {
    return text.replaceFirst("^jdbc:mysql:", "jdbc:mariadb:");
  }

  public Properties properties() {
    Properties properties = new Properties();
    properties.setProperty("allowLocalInfile", "false");
    // MySQL's default login needs the server's key when there is no TLS. Off this machine, a key
    // that anyone could have sent would expose the password.
    if (text.matches("jdbc:\\w+://(127\\.[0-9.]+|localhost|\\[::1])(:\\d+)?/.*")) {
      properties.setProperty("allowPublicKeyRetrieval", "true");
    }
    return properties;
  }

  /** The text may hold a password. */
  @Override
  public String toString() {
    return "a database URL";
  }
}
