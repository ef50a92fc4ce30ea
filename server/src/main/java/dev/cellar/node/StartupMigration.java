package dev.cellar.node;

import dev.cellar.error.ProblemException;
import dev.cellar.migration.Migration;
import dev.cellar.rpc.RpcTransport;
import dev.cellar.rpc.WireCodec;
import dev.cellar.sql.Database;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What a node does about release 0.1.0 as it starts. */
record StartupMigration(NodeSetup setup) {
  private static final Logger LOG = LoggerFactory.getLogger(StartupMigration.class);

  /** Only a node that is frozen or cut off takes this long, and it can do the new ones no harm. */
  private static final long ANSWER_MILLIS = 2000;

  /** Stops the start if a known node, or one to join by, answers in format 1. It writes nothing. */
  void refuseOldNodes(RpcTransport transport) {
    NodeOptions options = setup.options();
    List<String> peers = options.gateway() ? List.of() : Migration.peersOf(options.data());
    Deadline deadline = Deadline.inMillis(ANSWER_MILLIS);
    Bytes question = WireCodec.encode(Map.of(), Map.class);
    Map<String, CompletableFuture<Bytes>> answers = new LinkedHashMap<>();
    Stream.concat(peers.stream(), Addresses.resolve(options.join()).stream())
        .distinct()
        .filter(peer -> !peer.equals(setup.address()))
        .filter(setup::mayCall)
        .forEach(peer ->
            answers.put(peer, transport.send(peer, "FetchCatalog", "", question, deadline)));
    answers.forEach((peer, answer) -> {
      if (inOldFormat(answer, deadline)) {
        throw ProblemException.refused(
            ("%s runs Cellar 0.1.0, which cannot share a cluster with this version; stop every"
                    + " old node, then start the new ones. Nothing here has been changed.")
                .formatted(peer));
      }
    });
  }

  void migrate(Database database) {
    NodeOptions options = setup.options();
    new Migration(options.data(), database, setup.address(), !options.join().isEmpty())
        .run(line -> LOG.info("{}", line));
  }

  /** An old node refuses the question, and it is the format of that refusal which shows its age. */
  private static boolean inOldFormat(CompletableFuture<Bytes> answer, Deadline deadline) {
    try {
      deadline.await(answer);
      return false;
    } catch (ProblemException e) {
      return e.problem().equals(WireCodec.OLD_FORMAT);
    }
  }
}
