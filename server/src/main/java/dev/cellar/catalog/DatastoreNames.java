package dev.cellar.catalog;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * How a datastore's name shows its kind. A user's name has no colon. The datastores that Cellar
 * keeps for itself are named as below, and these names are stored.
 *
 * <pre>
 * queue:jobs            the queue jobs
 * trips:index:by-city   the entries of an index of trips
 * trips:lookup:keys     the tokens of the shard keys of trips, under lookup partitioning
 * trips:once:records    which changes of trips its groups have acted on
 * cellar:ledger         the verdicts of transactions
 * cellar:claims         which cells have the values of unique indexes
 * restoring:7:trips     trips, while restore 7 fills it unseen
 * trips:index:old:42    datastore 42, which is being dropped and has given up its name
 * </pre>
 */
public final class DatastoreNames {
  public static final String LEDGER = "cellar:ledger";
  public static final String CLAIMS = "cellar:claims";

  private static final String QUEUE = "queue:";
  private static final String ONCE = ":once:records";
  private static final String INDEX = ":index:";
  private static final Pattern HIDDEN = Pattern.compile("restoring:[0-9]+:");

  private DatastoreNames() {}

  public static boolean isUserName(String name) {
    return name.indexOf(':') < 0;
  }

  public static String queue(String queue) {
    return QUEUE + queue;
  }

  /** What a user's datastore named "queue" owns has the prefix too, but a further colon. */
  public static boolean isQueue(String name) {
    return name.startsWith(QUEUE) && isUserName(name.substring(QUEUE.length()));
  }

  public static String index(String base, String index) {
    return base + INDEX + index;
  }

  public static boolean isIndex(String name) {
    if (!name.contains(INDEX) || isOnceRecords(name)) {
      return false;
    }
    String shown = finalName(name);
    return shown.startsWith(INDEX, shown.indexOf(':'));
  }

  /** The datastore that an index's entries point into. */
  public static String baseOfIndex(String name) {
    return name.substring(0, name.lastIndexOf(INDEX));
  }

  public static String lookupDirectory(String base) {
    return base + ":lookup:keys";
  }

  public static boolean isLookupDirectory(String name) {
    return name.equals(lookupDirectory(name.split(":", 2)[0]));
  }

  public static String onceRecords(String base) {
    return base + ONCE;
  }

  public static boolean isOnceRecords(String name) {
    return name.endsWith(ONCE);
  }

  /** The name by which users know a datastore, a queue or an index. */
  public static String shortName(String name) {
    return name.substring(name.lastIndexOf(':') + 1);
  }

  /** The name of a datastore of the same kind with another short name. */
  public static String renamed(String name, String shortName) {
    return name.substring(0, name.lastIndexOf(':') + 1) + shortName;
  }

  public static String retired(String name, long id) {
    return name + ":" + id;
  }

  public static String hiddenName(long restore, String name) {
    return "restoring:" + restore + ":" + name;
  }

  /** The name that a datastore has once it is not, or no longer, being restored. */
  public static String finalName(String name) {
    Matcher hidden = HIDDEN.matcher(name);
    return hidden.lookingAt() ? name.substring(hidden.end()) : name;
  }
}
