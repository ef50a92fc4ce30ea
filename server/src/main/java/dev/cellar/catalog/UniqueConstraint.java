package dev.cellar.catalog;

import static java.util.Objects.requireNonNull;

import dev.cellar.model.UniqueRule;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The rule of a unique index and the state of its build, as an attachment of the indexed datastore.
 *
 * @param duplicates the digests of some values that the build found in several cells
 * @param failure why it has {@code FAILED}
 */
public record UniqueConstraint(
    UniqueRule rule, Phase phase, List<Bytes> duplicates, @Nullable String failure) {
  private static final String PREFIX = "unique/";

  public enum Phase {
    /** New values need claims, and the cells from before are getting theirs. */
    BUILDING,
    /** It was in force, and its claims are lost. No cell gains a value until they are back. */
    REBUILDING,
    ENFORCED,
    /** The first build found duplicates, so nothing is enforced. */
    FAILED,
    /** It has failed, and the claims that listed its duplicates are being made again. */
    RELISTING
  }

  public static UniqueConstraint building(UniqueRule rule) {
    return new UniqueConstraint(rule, Phase.BUILDING, List.of(), null);
  }

  public static boolean isAttachment(String name) {
    return name.startsWith(PREFIX);
  }

  /** In order of name. */
  public static List<UniqueConstraint> allIn(Map<String, Bytes> attachments) {
    return attachments.keySet().stream()
        .filter(UniqueConstraint::isAttachment)
        .sorted()
        .map(it -> WireCodec.decode(requireNonNull(attachments.get(it)), UniqueConstraint.class))
        .toList();
  }

  public static Optional<UniqueConstraint> named(DatastoreDescriptor datastore, String name) {
    return Optional.ofNullable(datastore.attachments().get(PREFIX + name))
        .map(it -> WireCodec.decode(it, UniqueConstraint.class));
  }

  /** The rules that a datastore's shards enforce. */
  public static List<UniqueRule> rulesOf(DatastoreDescriptor datastore) {
    return allIn(datastore.attachments()).stream()
        .filter(it -> !it.failed())
        .map(UniqueConstraint::rule)
        .toList();
  }

  /** The attachments with these constraints and no others. */
  public static Map<String, Bytes> replacing(
      Map<String, Bytes> attachments, List<UniqueConstraint> all) {
    Map<String, Bytes> result = new HashMap<>(attachments);
    result.keySet().removeIf(UniqueConstraint::isAttachment);
    all.forEach(it -> result.put(PREFIX + it.rule.name(), WireCodec.encode(it)));
    return result;
  }

  /** The attachments for cells whose claims cannot be trusted, after a restore or a recovery. */
  public static Map<String, Bytes> anew(Map<String, Bytes> attachments, Bytes entropy) {
    return replacing(attachments, allIn(attachments).stream().map(it -> it.anew(entropy)).toList());
  }

  private UniqueConstraint anew(Bytes entropy) {
    Phase next =
        switch (phase) {
          case ENFORCED -> Phase.REBUILDING;
          case FAILED -> Phase.RELISTING;
          case BUILDING, REBUILDING, RELISTING -> phase;
        };
    return new UniqueConstraint(rule.resalted(entropy), next, List.of(), failure);
  }

  public Map<String, Bytes> addedTo(Map<String, Bytes> attachments) {
    Map<String, Bytes> result = new HashMap<>(attachments);
    result.put(PREFIX + rule.name(), WireCodec.encode(this));
    return result;
  }

  public boolean unfinished() {
    return phase != Phase.ENFORCED && phase != Phase.FAILED;
  }

  /** Whether it enforces nothing, for good. */
  public boolean failed() {
    return phase == Phase.FAILED || phase == Phase.RELISTING;
  }

  /** After its build. A rule that was once in force stays so, whatever the build has found. */
  public UniqueConstraint built(List<Bytes> found, @Nullable String problem) {
    if (failed()) {
      return new UniqueConstraint(rule, Phase.FAILED, found, failure);
    }
    return phase == Phase.BUILDING && problem != null
        ? new UniqueConstraint(rule, Phase.FAILED, found, problem)
        : new UniqueConstraint(rule, Phase.ENFORCED, found, null);
  }
}
