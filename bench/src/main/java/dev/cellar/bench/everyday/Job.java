package dev.cellar.bench.everyday;

import dev.cellar.bench.rig.Comparison;
import dev.cellar.bench.rig.Measured;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/**
 * The jobs, in the order that they run: those that read the whole load come before any that change
 * it.
 */
@SuppressWarnings("ImmutableEnumChecker") // The functions hold no state.
enum Job {
  LOAD("Load in batches of 1,000; 4 callers", 4, 1, Needs.NOTHING, Trial::load),
  GET_1("Get, 1 caller", 1, 1, Needs.TRIPS, Trial::get),
  GET_32("Get, 32 callers", 32, 2, Needs.TRIPS, Trial::get),
  SCAN("Scan of all trips", 1, 1.2, Needs.TRIPS, Trial::scan),
  COUNT("Count by two unindexed fields, trips", 1, 0.6, Needs.TRIPS, Trial::count),
  FIND("Find 1% by two unindexed fields, trips", 1, Comparison.NO_TARGET, Needs.TRIPS, Trial::find),
  FEED("Reading the change feed", 1, 3, Needs.TRIPS, Trial::feed),
  INDEX_BUILD("Index build, trips", 1, 0.35, Needs.TRIPS, Trial::buildIndex),
  QUERY("Index query for 100 trips, 8 callers", 8, 1, Needs.INDEX, Trial::query),
  OVERWRITE("Overwrite under an index, 32 callers", 32, 4, Needs.INDEX, Trial::overwrite),
  LATEST(
      "A driver's 20 latest trips, 8 callers",
      8,
      Comparison.NO_TARGET,
      Needs.SORTED_INDEX,
      Trial::latest),
  PUT_1("Put, 1 caller", 1, 2, Needs.TRIPS, Trial::put),
  PUT_SCANNING(
      "Put, 1 caller, while another scans",
      2,
      Comparison.NO_TARGET,
      Needs.TRIPS,
      Trial::putWhileScanning),
  PUT_32("Put, 32 callers", 32, 3, Needs.TRIPS, Trial::put),
  COUNTER("Increment one counter, 16 callers", 16, 8, Needs.NOTHING, Trial::increment),
  PUT_LARGE("Put of 1 MB, 4 callers", 4, 1, Needs.NOTHING, Trial::putLarge),
  TRANSFER("Transfer between random accounts, 32 callers", 32, 2, Needs.NOTHING, Trial::transfer),
  TRANSFER_ACROSS(
      "Transfer between two shards, 32 callers",
      32,
      Comparison.NO_TARGET,
      Needs.NOTHING,
      Trial::transferAcross),
  PUT_UNIQUE(
      "Put under a unique index, 32 callers",
      32,
      Comparison.NO_TARGET,
      Needs.NOTHING,
      Trial::putUnique);

  /** What the datastore holds when a job starts. */
  @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
  enum Needs {
    NOTHING,
    TRIPS,
    INDEX("driver"),
    SORTED_INDEX("driver", "pickup");

    /** Those of its one index, or none. */
    final List<String> fields;

    Needs(String... fields) {
      this.fields = List.of(fields);
    }
  }

  static final double MEAN_TARGET = 1.6;

  /** A put's p99 during a scan, as a multiple of its p99 alone. */
  static final double SCANNING_P99_LIMIT = 2;

  private final String title;
  private final int callers;
  private final double target;
  private final Needs needs;
  private final Function<Trial, Measured> body;

  Job(String title, int callers, double target, Needs needs, Function<Trial, Measured> body) {
    this.title = title;
    this.callers = callers;
    this.target = target;
    this.needs = needs;
    this.body = body;
  }

  String title() {
    return title;
  }

  int callers() {
    return callers;
  }

  /** Cellar's rate as a multiple of MongoDB's. */
  double target() {
    return target;
  }

  /** The mean keeps to the same jobs, so that it stays comparable as others are added. */
  boolean countsInMean() {
    return target != Comparison.NO_TARGET && this != TRANSFER;
  }

  Needs needs() {
    return needs;
  }

  Measured run(Trial trial) {
    return body.apply(trial);
  }

  /** Its name on the command line. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
