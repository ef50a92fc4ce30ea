package dev.cellar.bench.everyday;

import static dev.cellar.bench.rig.Checks.check;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.Trip;
import dev.cellar.bench.rig.Trips;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** One datastore of trips: what it must hold by now, and the checks of answers against that. */
final class Dataset {
  static final int BATCH = 1000;
  static final int TRIPS_PER_DRIVER = 100;

  /** Decoding every body of a long answer would cost as much as the faster store's whole scan. */
  private static final int DECODE_ONE_IN = 32;

  private final Store store;
  private final String name;
  private final Trips trips;
  private final int[] revisions;
  private final List<Store.Session> sessions = new ArrayList<>();
  private final AtomicInteger nextNew;
  private boolean loaded;
  private List<String> indexed = List.of();

  /** The size is a whole number of batches. */
  Dataset(Store store, String name, int size) {
    this.store = store;
    this.name = name;
    trips = new Trips(name.hashCode(), size / TRIPS_PER_DRIVER);
    revisions = new int[size];
    nextNew = new AtomicInteger(size);
  }

  /** How many trips the load stores. They are numbered from 0, and those of later puts follow. */
  int size() {
    return revisions.length;
  }

  int drivers() {
    return trips.drivers();
  }

  /** Sessions on another datastore. */
  List<Store.Session> sessionsOn(String datastore, int callers) {
    return IntStream.range(0, callers).mapToObj(caller -> store.open(caller, datastore)).toList();
  }

  Store.Session session(int caller) {
    return sessions.get(caller);
  }

  /** Connects the job's callers, and brings the datastore into the state that it starts from. */
  void prepare(Job job) {
    connect(job.callers());
    if (job.needs() != Job.Needs.NOTHING && !loaded) {
      connect(Job.LOAD.callers());
      load(Job.LOAD.callers());
      store.awaitWritten();
    }
    if (!indexed.equals(job.needs().fields)) {
      setIndexed(job.needs().fields);
      store.awaitWritten();
    }
  }

  Calls load(int callers) {
    loaded = true;
    return Calls.times(
        size() / BATCH,
        callers,
        (caller, batch) -> {
          session(caller)
              .insertAll(
                  IntStream.range(batch * BATCH, (batch + 1) * BATCH)
                      .mapToObj(trips::get)
                      .toList());
          return BATCH;
        });
  }

  /** Leaves one index on these fields, or none. */
  void setIndexed(List<String> fields) {
    if (!indexed.isEmpty()) {
      session(0).dropIndex();
    }
    if (!fields.isEmpty()) {
      session(0).buildIndex(fields);
    }
    indexed = fields;
  }

  /** What the store must have for that number. */
  Trip trip(int number) {
    return trips.get(number, number < size() ? revisions[number] : 0);
  }

  /** The trip to overwrite that one with. Only one caller may revise each trip. */
  Trip revise(int number) {
    return trips.get(number, ++revisions[number]);
  }

  /** The number of a trip that was never stored. */
  int claimNew() {
    return nextNew.getAndIncrement();
  }

  /** The number after the last that was claimed. */
  int end() {
    return nextNew.get();
  }

  BitSet matching(IntPredicate number) {
    BitSet matching = new BitSet();
    IntStream.range(0, size()).filter(number).forEach(matching::set);
    return matching;
  }

  BitSet drivenBy(int driver) {
    return matching(number -> trips.driver(number, revisions[number]) == driver);
  }

  void checkGet(int caller, Trip expected) {
    check(expected, session(caller).get(expected.id()));
  }

  /** Reads an answer, checks a sample of its bodies, and passes on each trip's number. */
  void read(Consumer<Consumer<Store.Found>> answer, IntConsumer each) {
    answer.accept(found -> {
      int number = trips.number(found.key());
      if (ThreadLocalRandom.current().nextInt(DECODE_ONE_IN) == 0) {
        check(trip(number), found.trip());
      }
      each.accept(number);
    });
  }

  /** Checks that an answer has exactly these trips, each once. */
  void checkAnswer(BitSet expected, Consumer<Consumer<Store.Found>> answer) {
    BitSet missing = (BitSet) expected.clone();
    read(
        answer,
        number -> {
          if (!missing.get(number)) {
            throw new IllegalStateException(
                "the answer has trip " + number + " twice, or should not have it");
          }
          missing.clear(number);
        });
    check(0, missing.cardinality(), "trips missing from the answer");
  }

  private void connect(int callers) {
    while (sessions.size() < callers) {
      sessions.add(store.open(sessions.size(), name));
    }
  }
}
