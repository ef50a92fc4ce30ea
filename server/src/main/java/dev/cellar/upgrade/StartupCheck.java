package dev.cellar.upgrade;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.error.ProblemException;
import dev.cellar.format1.Format1;
import dev.cellar.level.Build;
import dev.cellar.level.Feature;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.Rpc;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Deadline;
import dev.cellar.util.Parallel;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Stops a node's start, before it has written anything, if its build cannot run in its cluster. It
 * reads the stored catalog as a tree, since that may come from any version.
 */
public record StartupCheck(Rpc rpc, Predicate<String> mayCall) {
  /** Only a node that is frozen or cut off takes this long to answer. */
  private static final long ANSWER_MILLIS = 2000;

  /** Asks any node for its cluster's level. Every version reads these two, so they never change. */
  @JsonTypeName("ReadLevel")
  record ReadLevel() implements Message.Query<ClusterLevel> {}

  record ClusterLevel(String cluster, int level) {}

  public static void serve(Rpc rpc, ClusterDirectory directory) {
    rpc.serve(
        ReadLevel.class,
        (_, _) -> new ClusterLevel(directory.catalog().cluster(), directory.catalog().level()));
  }

  /**
   * Checks the stored level, then that of the seeds and the known nodes, since it may have risen
   * while this node was down. A gateway has no {@code catalogFile}.
   */
  public void run(@Nullable Path catalogFile, List<String> seeds) {
    JsonNode stored =
        Optional.ofNullable(catalogFile).flatMap(Format1::treeIn).orElse(MissingNode.getInstance());
    int level = stored.path("level").asInt(Feature.BASELINE.level());

    Stream<String> known =
        stored.path("nodes").valueStream().map(it -> it.path("address").asText());
    List<String> peers =
        Stream.concat(known, seeds.stream())
            .distinct()
            .filter(peer -> !peer.equals(rpc.address()) && mayCall.test(peer))
            .toList();
    String cluster = stored.path("cluster").textValue();
    // Loading the codec is slow, and must not use up the time that peers have to answer.
    var _ = WireCodec.encode(new ReadLevel());
    Stream<Integer> heard =
        Parallel.map(peers, this::ask).stream()
            .flatMap(Optional::stream)
            .filter(it -> cluster == null || cluster.equals(it.cluster))
            .map(ClusterLevel::level);
    Stream.concat(heard, cluster == null ? Stream.of() : Stream.of(level))
        .max(Integer::compare)
        .ifPresent(Build.CURRENT::requireSupport);
  }

  private Optional<ClusterLevel> ask(String peer) {
    try {
      return Optional.of(rpc.call(peer, "", new ReadLevel(), Deadline.inMillis(ANSWER_MILLIS)));
    } catch (ProblemException e) {
      // Version 0.1.0 refuses the question, and the format of that refusal gives it away.
      if (e.problem().equals(WireCodec.OLD_FORMAT)) {
        throw ProblemException.refused(
            ("%s runs Cellar 0.1.0, which cannot share a cluster with this version; stop every"
                    + " old node, then start the new ones. Nothing here has been changed.")
                .formatted(peer));
      }
      return Optional.empty();
    }
  }
}
