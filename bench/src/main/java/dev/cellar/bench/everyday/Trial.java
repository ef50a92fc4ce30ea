package dev.cellar.bench.everyday;

import static dev.cellar.bench.rig.Checks.check;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toCollection;

import dev.cellar.bench.rig.Calls;
import dev.cellar.bench.rig.Measured;
import dev.cellar.bench.rig.Trip;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.function.IntFunction;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * What each job does, on either store. A job times its calls through the meter, and checks what it
 * wrote after the meter has stopped.
 */
record Trial(Dataset data, int callers, Duration time, Meter meter) {
  private static final int LARGE_BYTES = 1_000_000;
  private static final int READ_BACK = 100;
  private static final int LATEST_TRIPS = 20;
  private static final int ACCOUNTS = 10_000;
  private static final long OPENING_BALANCE = 1_000_000;
  private static final String PAYMENT = "cash";

  /** Measures a job's calls. For one that writes, that includes what the copies do afterwards. */
  interface Meter {
    Measured measure(boolean writes, Supplier<Calls> calls);
  }

  Measured load() {
    Measured measured = meter.measure(true, () -> data.load(callers));
    readBack(0, data.size(), READ_BACK, data::trip);
    return measured;
  }

  Measured get() {
    return each(false, caller -> data.checkGet(caller, data.trip(random(data.size()))));
  }

  Measured scan() {
    BitSet all = data.matching(_ -> true);
    return passes(() -> data.checkAnswer(all, session()::scan));
  }

  Measured count() {
    double fare = 30;
    int expected = dearer(fare).cardinality();
    return passes(() -> check(expected, session().count(PAYMENT, fare), "the count"));
  }

  /** About one trip in a hundred matches. */
  Measured find() {
    double fare = 60.5;
    BitSet expected = dearer(fare);
    return passes(() -> data.checkAnswer(expected, each -> session().find(PAYMENT, fare, each)));
  }

  Measured feed() {
    BitSet all = data.matching(_ -> true);
    return passes(() -> data.checkAnswer(all, each -> session().readFeed(data.size(), each)));
  }

  Measured buildIndex() {
    Measured measured =
        meter.measure(
            true,
            () ->
                Calls.times(
                    1,
                    1,
                    (_, _) -> {
                      data.setIndexed(Job.Needs.INDEX.fields);
                      return data.size();
                    }));
    checkIndex();
    return measured;
  }

  /** Nothing is overwritten yet, so a driver's trips are evenly spaced. */
  Measured query() {
    return each(
        false,
        caller -> {
          int driver = random(data.drivers());
          BitSet seen = new BitSet();
          data.read(
              each -> data.session(caller).query(driver, each),
              number -> {
                check(driver, number % data.drivers(), "a hit's driver");
                seen.flip(number / data.drivers());
              });
          check(Dataset.TRIPS_PER_DRIVER, seen.cardinality(), "trips that were found once");
        });
  }

  /** Cellar indexes after it answers, so the clock runs until a query has seen the last write. */
  Measured overwrite() {
    int[] latest = new int[callers];
    Calls.Call overwrite =
        (caller, _) -> {
          latest[caller] = random(data.size() / callers) * callers + caller;
          data.session(caller).replace(data.revise(latest[caller]));
          return 1;
        };
    Measured measured =
        meter.measure(
            true,
            () ->
                Calls.during(time, callers, overwrite)
                    .followedBy(() -> session().query(0, _ -> {})));
    for (int number : latest) {
      data.checkGet(0, data.trip(number));
    }
    checkIndex();
    return measured;
  }

  /** Trips can share a time, so an answer's times are compared and not its keys. */
  Measured latest() {
    int[] drivers = new int[data.size()];
    long[] pickups = new long[data.size()];
    for (int number = 0; number < data.size(); number++) {
      Trip trip = data.trip(number);
      drivers[number] = trip.driver();
      pickups[number] = Instant.parse(trip.pickup()).getEpochSecond();
    }
    Map<Integer, List<Long>> latestFirst =
        IntStream.range(0, data.size())
            .boxed()
            .collect(
                groupingBy(
                    it -> drivers[it], mapping(it -> pickups[it], toCollection(ArrayList::new))));
    latestFirst.values().forEach(times -> times.sort(Comparator.reverseOrder()));
    return each(
        false,
        caller -> {
          int driver = random(data.drivers());
          Iterator<Long> expected =
              latestFirst.getOrDefault(driver, List.of()).subList(0, LATEST_TRIPS).iterator();
          data.read(
              each -> data.session(caller).latest(driver, LATEST_TRIPS, each),
              number -> {
                check(driver, drivers[number], "a hit's driver");
                check(expected.next(), pickups[number], "a hit's time");
              });
          check(0, expected.hasNext() ? 1 : 0, "answers that ended early");
        });
  }

  Measured put() {
    return insert(READ_BACK, data::trip);
  }

  /** The scans' processor time is charged to the puts. Their p99 is the figure to look at. */
  Measured putWhileScanning() {
    AtomicBoolean done = new AtomicBoolean();
    Consumer<Store.Found> untilDone =
        _ -> {
          if (done.get()) {
            throw new CancellationException();
          }
        };
    CompletableFuture<Void> scans =
        CompletableFuture.runAsync(
            () -> {
              try {
                while (!done.get()) {
                  data.session(1).scan(untilDone);
                }
              } catch (CancellationException _) {
                // The puts are over.
              }
            },
            Thread.ofPlatform().daemon()::start);
    Measured measured = new Trial(data, 1, time, meter).put();
    done.set(true);
    scans.join();
    return measured;
  }

  Measured increment() {
    Measured measured = each(true, caller -> data.session(caller).increment("counter"));
    check(measured.calls().count(), session().counter("counter"), "the counter");
    return measured;
  }

  Measured putLarge() {
    String notes = Trip.text(new SplittableRandom(1), LARGE_BYTES);
    return insert(3, number -> data.trip(number).withNotes(notes));
  }

  /** Random notes never meet, so each put claims a new value. */
  Measured putUnique() {
    List<Store.Session> sessions = data.sessionsOn(session().createUnique(), callers);
    int first = data.end();
    Measured measured =
        each(true, caller -> sessions.get(caller).insert(data.trip(data.claimNew())));
    int count = data.end() - first;
    for (int sample = 0; sample < 10; sample++) {
      Trip stored = data.trip(first + random(count));
      check(stored, sessions.getFirst().get(stored.id()));
      Trip twin = data.trip(data.claimNew()).withNotes(stored.notes());
      check(1, sessions.getFirst().refuses(twin) ? 1 : 0, "refusals of a duplicate");
    }
    return measured;
  }

  Measured transfer() {
    return transfer(accounts("account-"), from -> (from + 1 + random(ACCOUNTS - 1)) % ACCOUNTS);
  }

  Measured transferAcross() {
    List<List<String>> sides = session().apart(accounts("wallet-"));
    int border = sides.getFirst().size();
    return transfer(
        sides.stream().flatMap(List::stream).toList(),
        from -> from < border ? border + random(ACCOUNTS - border) : random(border));
  }

  private static List<String> accounts(String prefix) {
    return IntStream.range(0, ACCOUNTS).mapToObj(i -> prefix + i).toList();
  }

  /** Each balance must end as the acknowledged transfers left it, and so must the total. */
  private Measured transfer(List<String> accounts, IntUnaryOperator payee) {
    session().openAccounts(accounts, OPENING_BALANCE);
    AtomicLongArray gains = new AtomicLongArray(ACCOUNTS);
    Measured measured =
        each(
            true,
            caller -> {
              int from = random(ACCOUNTS);
              int to = payee.applyAsInt(from);
              long amount = 1L + random(100);
              data.session(caller).transfer(accounts.get(from), accounts.get(to), amount);
              gains.addAndGet(from, -amount);
              gains.addAndGet(to, amount);
            });
    Map<String, Long> balances = session().balances(accounts);
    check(
        ACCOUNTS * OPENING_BALANCE,
        balances.values().stream().mapToLong(Long::longValue).sum(),
        "the total");
    for (int i = 0; i < ACCOUNTS; i++) {
      check(
          OPENING_BALANCE + gains.get(i),
          balances.getOrDefault(accounts.get(i), 0L),
          accounts.get(i));
    }
    return measured;
  }

  private Measured insert(int readBack, IntFunction<Trip> trip) {
    int first = data.end();
    Measured measured =
        each(true, caller -> data.session(caller).insert(trip.apply(data.claimNew())));
    readBack(first, data.end(), readBack, trip);
    return measured;
  }

  /** Repeats a call that handles one item. */
  private Measured each(boolean writes, IntConsumer call) {
    return meter.measure(
        writes,
        () ->
            Calls.during(
                time,
                callers,
                (caller, _) -> {
                  call.accept(caller);
                  return 1;
                }));
  }

  /** Repeats a call that reads all trips. */
  private Measured passes(Runnable pass) {
    return meter.measure(
        false,
        () ->
            Calls.during(
                time,
                1,
                (_, _) -> {
                  pass.run();
                  return data.size();
                }));
  }

  private void readBack(int from, int to, int samples, IntFunction<Trip> expected) {
    for (int sample = 0; sample < samples; sample++) {
      data.checkGet(0, expected.apply(from + random(to - from)));
    }
  }

  private void checkIndex() {
    for (int sample = 0; sample < 10; sample++) {
      int driver = random(data.drivers());
      data.checkAnswer(data.drivenBy(driver), each -> session().query(driver, each));
    }
  }

  private BitSet dearer(double fare) {
    return data.matching(number -> {
      Trip trip = data.trip(number);
      return trip.payment().equals(PAYMENT) && trip.fare() > fare;
    });
  }

  private Store.Session session() {
    return data.session(0);
  }

  private static int random(int bound) {
    return ThreadLocalRandom.current().nextInt(bound);
  }
}
