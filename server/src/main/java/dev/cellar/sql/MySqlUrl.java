package dev.cellar.sql;

import dev.cellar.error.ProblemException;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.Locale;
import java.util.Properties;
import java.util.Set;
import java.util.regex.Pattern;
import org.mariadb.jdbc.Configuration;
import org.mariadb.jdbc.export.SslMode;

/**
 * A MySQL or MariaDB server's URL, and what MariaDB's driver needs to reach it safely. There is
 * none whose link is less protected than its author could think.
 */
public record MySqlUrl(String text) {
  private static final Pattern SHAPE = Pattern.compile("jdbc:(mysql|mariadb)://[^@?]+(\\?.*)?");
  private static final Pattern LOOPBACK =
      Pattern.compile(
          "jdbc:\\w+://(127(\\.[0-9]{1,3}){3}|localhost|\\[::1])(:\\d+)?([/?].*)?",
          Pattern.CASE_INSENSITIVE);

  /** The driver lists these as unknown, and its login plugins then read them. */
  private static final Pattern FOR_PLUGINS = Pattern.compile("userKey|pwdKey|password[0-9]+");

  private static final String MODES =
      "sslMode=verify-full&serverSslCert=/path/to/ca.pem (encrypted, and the server is checked),"
          + " sslMode=trust (encrypted, but any server is believed) or sslMode=disable (clear text)";

  /** Refuses a URL that is malformed, or leaves encryption open, or has an option in vain. */
  public MySqlUrl {
    if (!SHAPE.matcher(text).matches()) {
      throw refused("must look like jdbc:mysql://HOST:PORT/SCHEMA?user=NAME or jdbc:mariadb://...");
    }
    Configuration driver = parse(text);
    Set<String> given = checkOptions(text, driver.nonMappedOptions().stringPropertyNames());
    if (!given.contains("sslmode") && !LOOPBACK.matcher(text).matches()) {
      throw refused("names another machine, so it must say how to protect the link: add " + MODES);
    }
    boolean verifies = Set.of(SslMode.VERIFY_CA, SslMode.VERIFY_FULL).contains(driver.sslMode());
    if (!verifies && (driver.serverSslCert() != null || driver.trustStore() != null)) {
      throw refused("names a certificate that would not be checked; use sslMode=verify-full");
    }
  }

  public static MySqlUrl checked(String text) {
    return new MySqlUrl(text);
  }

  public String forDriver() {
    return forDriver(text);
  }

  public Properties properties() {
    Properties properties = new Properties();
    properties.setProperty("allowLocalInfile", "false");
    // Without TLS, MySQL's default login needs the server's key after each restart of the server.
    // Such a link is on this machine, or on a network that the URL has declared to be trusted.
    if (parse(text).sslMode() == SslMode.DISABLE) {
      properties.setProperty("allowPublicKeyRetrieval", "true");
    }
    return properties;
  }

  /** The text may hold a password. */
  @Override
  public String toString() {
    return "a database URL";
  }

  /** Returns the names, in lower case, of the options that have a value. */
  private static Set<String> checkOptions(String text, Set<String> unknown) {
    Set<String> given = new HashSet<>();
    int query = text.indexOf('?');
    for (String option : query < 0 ? new String[0] : text.substring(query + 1).split("&", -1)) {
      String[] halves = option.split("=", 2);
      String name = halves[0];
      boolean valued = halves.length == 2 && !halves[1].isEmpty();
      // Anything else may be the rest of a password that has an & in it.
      String shown = valued && name.matches("[A-Za-z]{1,60}") ? "the option " + name : "an option";
      String lower = name.toLowerCase(Locale.ROOT);
      if (!option.isEmpty() && unknown.contains(name) && !FOR_PLUGINS.matcher(name).matches()) {
        throw refused(
            "has %s, which is not one of MariaDB Connector/J's; %s"
                .formatted(
                    shown, lower.matches(".*(ssl|tls|cert).*") ? "use " + MODES : "remove it"));
      }
      if (valued && !given.add(lower)) {
        throw refused("has " + shown + " twice");
      }
    }
    return given;
  }

  private static Configuration parse(String text) {
    try {
      return Configuration.parse(forDriver(text), new Properties());
    } catch (SQLException e) {
      throw refused("cannot be used: " + e.getMessage());
    }
  }

  private static String forDriver(String text) {
    return text.replaceFirst("^jdbc:mysql:", "jdbc:mariadb:");
  }

  private static ProblemException refused(String complaint) {
    return ProblemException.refused("the database URL " + complaint);
  }
}
