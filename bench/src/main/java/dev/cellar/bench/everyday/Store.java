package dev.cellar.bench.everyday;

import dev.cellar.bench.rig.Trip;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A running store, as the jobs see it. Closing it stops its servers. */
interface Store extends AutoCloseable {
  /** A trip in an answer. Neither store's client decodes the body until it is asked to. */
  interface Found {
    String key();

    Trip trip();
  }

  /**
   * One datastore or collection, through one client. Each call is the store's best ordinary way.
   */
  interface Session {
    void insert(Trip trip);

    void insertAll(List<Trip> trips);

    void replace(Trip trip);

    Trip get(String key);

    void increment(String counter);

    long counter(String counter);

    void openAccounts(List<String> accounts, long balance);

    /** Moves the amount in one transaction, and throws if the payer has less. */
    void transfer(String from, String to, long amount);

    Map<String, Long> balances(List<String> accounts);

    /** The keys in two groups that share no shard. A store that is not sharded halves them. */
    List<List<String>> apart(List<String> keys);

    /** A new, empty datastore beside this one, in which no two trips may have the same notes. */
    String createUnique();

    /** Whether the trip was refused as a duplicate. */
    boolean refuses(Trip trip);

    /** Returns once the index answers queries. */
    void buildIndex(List<String> fields);

    void dropIndex();

    /** The driver's trips, after all writes so far. */
    void query(int driver, Consumer<Found> each);

    /** So many of them, by their pickups, latest first. */
    void latest(int driver, int count, Consumer<Found> each);

    void scan(Consumer<Found> each);

    /** How many trips were paid that way and cost more than that. No index helps. */
    long count(String payment, double fare);

    /** The trips that {@link #count} counts. */
    void find(String payment, double fare, Consumer<Found> each);

    /** The changes since the datastore was made, of which there are {@code count}. */
    void readFeed(int count, Consumer<Found> each);
  }

  /** Each caller has a client of its own, as separate processes would. */
  Session open(int caller, String datastore);

  /** Waits until every copy has applied all acknowledged writes. */
  void awaitWritten();

  @Override
  void close();
}
