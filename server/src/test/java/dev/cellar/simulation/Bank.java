package dev.cellar.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.ProblemException;
import dev.cellar.history.ClientCall.Ending;
import dev.cellar.history.Serializability;
import dev.cellar.history.TransactionCall;
import dev.cellar.history.Version;
import dev.cellar.history.Violation;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.model.Snapshot;
import dev.cellar.routing.ShardRouter;
import dev.cellar.transaction.Conclusion;
import dev.cellar.transaction.Coordinator;
import dev.cellar.transaction.TransactionKey;
import dev.cellar.util.Bytes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Transfers among a few accounts, and every way of reading them, through real coordinators.
 * Accounts start absent, so every moment totals 0. Each write tags its cell with its call's number.
 */
final class Bank {
  private static final int MAX_SENDS = 3;

  private record Body(long balance, String tag) {
    private static final Pattern FORM = Pattern.compile("\\{\"n\":(-?\\d+),\"by\":(\\d+)}");

    static Body of(CellVersion cell) {
      Matcher found = FORM.matcher(cell.body().text());
      assertThat(found.matches()).as(cell.body().text()).isTrue();
      return new Body(Long.parseLong(found.group(1)), found.group(2));
    }
  }

  final List<CellKey> accounts;
  final List<TransactionCall> calls = new ArrayList<>();

  private final Scheduler scheduler;
  private final SimulatedCluster cluster;
  private final Bytes receipts;

  /** The latest that any caller has read of each account. */
  private final Map<CellKey, CellVersion> seen = new HashMap<>();

  /** The commit time that each acknowledged transaction was told, by its tag. */
  private final Map<String, Long> times = new HashMap<>();

  private final List<Violation> found = new ArrayList<>();
  private int tags;
  private int open;

  Bank(Scheduler scheduler, SimulatedCluster cluster, int number) {
    this.scheduler = scheduler;
    this.cluster = cluster;
    accounts = Stream.of("a", "b", "n", "o").map(it -> Script.key(it + number)).toList();
    receipts = Bytes.utf8(scheduler.pick(List.of("e", "r")) + number);
  }

  boolean over() {
    return open == 0;
  }

  /** Begins one call, whatever earlier ones are waiting for. */
  void call() {
    List<CellKey> some = new ArrayList<>(accounts);
    Collections.shuffle(some, scheduler.random);
    String tag = Integer.toString(++tags);
    switch (scheduler.random.nextInt(16)) {
      case 0, 1, 2, 3 -> new Transfer(tag, update(some, tag), List.of()).send();
      case 4, 5 -> swap(some, tag, true);
      case 6, 7 -> swap(some, tag, false);
      case 8 -> onGateway(router -> plainWrite(router, some.getFirst(), tag));
      case 9, 10 -> onGateway(router -> some.forEach(it -> plainGet(router, it)));
      case 11, 12 -> new Transfer(tag, some.stream().map(CellOp::get).toList(), List.of()).send();
      case 13 -> onGateway(this::readAsOf);
      case 14 -> onGateway(this::scan);
      default -> onGateway(scheduler.chance(0.5) ? this::scan : this::erase);
    }
  }

  /** What is wrong, once the cluster has settled. */
  List<Violation> check() {
    List<CellVersion> stored = cluster.stored(SimulatedCluster.Rows.of(accounts), found);
    found.addAll(Serializability.check(calls, stored.stream().map(Bank::version).toList()));
    Map<CellKey, CellVersion> latest = new HashMap<>();
    for (CellVersion cell : stored) {
      latest.merge(cell.key(), cell, (a, b) -> a.version() > b.version() ? a : b);
      if (times.computeIfAbsent(Body.of(cell).tag, _ -> cell.time()) != cell.time()) {
        found.add(Violation.of(Violation.Check.ATOMIC, "%s has not its transaction's time", cell));
      }
    }
    checkTotal(latest.values());
    return found;
  }

  private List<CellOp> update(List<CellKey> some, String tag) {
    int amount = 1 + scheduler.random.nextInt(9);
    List<CellOp> ops = new ArrayList<>();
    some.subList(0, scheduler.random.nextInt(4)).forEach(it -> ops.add(CellOp.get(it)));
    ops.addAll(List.of(add(some.get(0), -amount, tag), add(some.get(1), amount, tag)));
    CellKey receipt = new CellKey(receipts, receipts, Bytes.utf8(tag));
    if (scheduler.chance(0.3)) {
      ops.add(CellOp.put(receipt, body(0, tag), Condition.NONE));
    }
    return ops;
  }

  /**
   * Writes on the condition that what was seen still holds: two accounts if it {@code transfers},
   * and otherwise one, which invites write skew.
   */
  private void swap(List<CellKey> some, String tag, boolean transfers) {
    List<CellOp> ops = new ArrayList<>();
    List<Version> assumed = new ArrayList<>();
    for (int i = 0; i < (transfers ? 3 : 2); i++) {
      CellKey key = some.get(i);
      CellVersion known = seen.get(key);
      Condition condition =
          known == null
              ? Condition.ABSENT
              : new Condition(Condition.Kind.AT, List.of(known.position()));
      long balance = (known == null ? 0 : Body.of(known).balance) + (transfers ? 2 * i - 1 : 0);
      ops.add(
          i < (transfers ? 2 : 1)
              ? CellOp.put(key, body(balance, tag), condition)
              : new CellOp(CellOp.Kind.CHECK, key, null, condition, 0, 0, null));
      assumed.add(version(key, known));
    }
    new Transfer(tag, ops, assumed).send();
  }

  /**
   * One transaction. With a key it is sent again while its outcome is unknown, and sometimes twice
   * at once.
   */
  private final class Transfer {
    private final long start = scheduler.now();
    private final String tag;
    private final List<CellOp> ops;
    private final List<Version> assumed;
    private final TransactionKey key;
    private Conclusion.Done done;
    private boolean refused;
    private boolean doubt;
    private int sends;
    private int waiting;

    Transfer(String tag, List<CellOp> ops, List<Version> assumed) {
      this.tag = tag;
      this.ops = ops;
      this.assumed = assumed;
      key = scheduler.chance(0.7) ? TransactionKey.of(RequestId.random(scheduler.random)) : null;
    }

    void send() {
      sends++;
      waiting++;
      Conclusion[] told = {null};
      onGateway(
          router -> told[0] = new Coordinator(router).run(Script.plan(router, ops), key),
          () -> heard(told[0]));
      if (key != null && CellOp.anyWrites(ops) && sends == 1 && scheduler.chance(0.2)) {
        send();
      }
    }

    private void heard(Conclusion conclusion) {
      switch (conclusion) {
        case null -> doubt = true;
        case Conclusion.Done answer -> {
          if (done != null && done.time() != answer.time()) {
            found.add(Violation.of(Violation.Check.ONCE, "one key gave %s and %s", done, answer));
          }
          done = answer;
          scheduler.note(answer.repeated() ? "repeat" : "commit", tag + " " + answer);
        }
        case Conclusion.Failed(var problem, _) -> {
          assertThat(problem.code())
              .as(problem.detail())
              .isIn(
                  ErrorCode.PRECONDITION_FAILED,
                  ErrorCode.UNAVAILABLE,
                  ErrorCode.OUTCOME_UNKNOWN,
                  ErrorCode.TRANSACTION_CONFLICT);
          refused |= problem.code() == ErrorCode.PRECONDITION_FAILED;
          doubt |= problem.doubtful();
          scheduler.note(problem.code().wireName(), tag + " " + problem.detail());
        }
      }
      if (--waiting > 0) {
        return;
      }
      if (done == null && !refused && key != null && sends < MAX_SENDS && scheduler.chance(0.7)) {
        send();
      } else {
        record();
      }
    }

    private void record() {
      List<Version> reads = new ArrayList<>(assumed);
      List<Version> writes = new ArrayList<>();
      List<CellVersion> got = new ArrayList<>();
      for (int i = 0; i < ops.size(); i++) {
        CellOp op = ops.get(i);
        Outcome outcome = done == null ? null : done.outcomes().get(i);
        if (op.kind() == CellOp.Kind.GET && outcome != null) {
          reads.add(read(op.key(), outcome, got));
        } else if (op.writes() && accounts.contains(op.key())) {
          writes.add(
              new Version(
                  op.key().row().text(),
                  outcome instanceof Outcome.Written it ? it.version() : 0,
                  tag));
        }
      }
      if (done != null && refused) {
        found.add(
            Violation.of(
                Violation.Check.ONCE, "transaction %s was both refused and committed", tag));
      } else if (done != null && writes.isEmpty()) {
        checkTotal(got);
      } else if (done != null) {
        times.put(tag, done.time());
      }
      Ending ending =
          done != null
              ? Ending.OK
              : refused ? Ending.REFUSED : doubt ? Ending.UNKNOWN : Ending.FAILED;
      calls.add(TransactionCall.of(reads, writes, start, scheduler.now(), ending));
    }
  }

  private void plainWrite(ShardRouter router, CellKey account, String tag) {
    long start = scheduler.now();
    Outcome outcome = Outcome.Failed.of(ErrorCode.OUTCOME_UNKNOWN, "the gateway died");
    try {
      outcome = Script.plain(router, add(account, 0, tag)).getFirst();
    } finally {
      long number = outcome instanceof Outcome.Written written ? written.version() : 0;
      Ending ending =
          outcome instanceof Outcome.Failed(var problem)
              ? problem.doubtful() ? Ending.UNKNOWN : Ending.FAILED
              : Ending.OK;
      calls.add(
          TransactionCall.of(
              List.of(),
              List.of(new Version(account.row().text(), number, tag)),
              start,
              scheduler.now(),
              ending));
    }
  }

  private void plainGet(ShardRouter router, CellKey account) {
    long start = scheduler.now();
    Outcome outcome = Script.plain(router, CellOp.get(account)).getFirst();
    if (outcome instanceof Outcome.Found || outcome.equals(Outcome.ABSENT)) {
      calls.add(
          TransactionCall.of(
              List.of(read(account, outcome, new ArrayList<>())),
              List.of(),
              start,
              scheduler.now(),
              Ending.OK));
    }
  }

  /** At a time around now by this gateway's clock, one account after another, from any replica. */
  private void readAsOf(ShardRouter router) {
    long time = router.pauseGuard().admit() + scheduler.random.nextLong(-500_000, 500_000);
    List<CellVersion> cells = new ArrayList<>();
    for (CellKey account : accounts) {
      if (Script.asOf(router, account, time, anyConsistency()) instanceof Outcome.Found(var cell)) {
        cells.add(cell);
      }
    }
    snapshot("as-of read", cells);
  }

  private void scan(ShardRouter router) {
    snapshot(
        "scan",
        Script.scan(router, Snapshot.LATEST, anyConsistency(), 3 + scheduler.random.nextInt(60)));
  }

  /** No receipt of a transaction that was acknowledged before may be left. */
  private void erase(ShardRouter router) {
    List<String> before = List.copyOf(times.keySet());
    Script.erase(router, receipts);
    scheduler.note("erasure", receipts.text());
    for (String tag : before) {
      Outcome left =
          Script.plain(router, CellOp.get(new CellKey(receipts, receipts, Bytes.utf8(tag))))
              .getFirst();
      if (left instanceof Outcome.Found) {
        found.add(Violation.of(Violation.Check.ERASURE, "%s outlived an erasure", left));
      }
    }
  }

  private void snapshot(String kind, List<CellVersion> cells) {
    scheduler.note(kind, cells);
    checkTotal(cells);
    Map<CellKey, CellVersion> byKey =
        cells.stream().collect(Collectors.toMap(CellVersion::key, it -> it));
    calls.add(
        TransactionCall.snapshot(accounts.stream().map(it -> version(it, byKey.get(it))).toList()));
  }

  private void checkTotal(Collection<CellVersion> cells) {
    List<Version> balances =
        cells.stream()
            .map(it -> new Version(it.key().row().text(), it.version(), "" + Body.of(it).balance))
            .toList();
    found.addAll(Serializability.checkTotals(List.of(balances), Long::parseLong, 0));
  }

  private Version read(CellKey account, Outcome outcome, List<CellVersion> got) {
    if (outcome instanceof Outcome.Found(var cell)) {
      seen.merge(account, cell, (a, b) -> a.version() > b.version() ? a : b);
      got.add(cell);
      return version(cell);
    }
    assertThat(outcome).isEqualTo(Outcome.ABSENT);
    return version(account, null);
  }

  private ReadConsistency anyConsistency() {
    return scheduler.chance(0.4) ? ReadConsistency.STALE : ReadConsistency.STRONG;
  }

  private void onGateway(Consumer<ShardRouter> work) {
    onGateway(work, () -> {});
  }

  /** {@code then} runs however the work ends, even by the gateway's death. */
  private void onGateway(Consumer<ShardRouter> work, Runnable then) {
    open++;
    Runnable end =
        () -> {
          then.run();
          open--;
        };
    Machine gateway = scheduler.pick(cluster.gateways);
    if (!gateway.listening()) {
      scheduler.after(scheduler.upTo(200), end);
      return;
    }
    SimulatedProcess process = gateway.process;
    process.start(
        "client",
        () -> {
          try {
            process.checkAlive();
            work.accept(gateway.router());
          } catch (ProblemException e) {
            assertThat(e.code())
                .as(e.getMessage())
                .isIn(ErrorCode.UNAVAILABLE, ErrorCode.OUTCOME_UNKNOWN, ErrorCode.REFUSED);
          } finally {
            scheduler.after(0, end);
          }
        });
  }

  private static CellOp add(CellKey account, long amount, String tag) {
    String steps =
        "[{'op':'incr','path':'/n','value':%d},{'op':'add','path':'/by','value':%s}]"
            .formatted(amount, tag);
    return new CellOp(
        CellOp.Kind.UPDATE,
        account,
        Bytes.utf8(steps.replace('\'', '"')),
        Condition.NONE,
        0,
        0,
        null);
  }

  private static Bytes body(long balance, String tag) {
    return Bytes.utf8("{\"n\":%d,\"by\":%s}".formatted(balance, tag));
  }

  private static Version version(CellVersion cell) {
    return new Version(cell.key().row().text(), cell.version(), Body.of(cell).tag);
  }

  private static Version version(CellKey account, CellVersion cell) {
    return cell == null ? new Version(account.row().text(), 0, null) : version(cell);
  }
}
