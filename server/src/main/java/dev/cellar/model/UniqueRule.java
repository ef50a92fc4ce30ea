package dev.cellar.model;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.json.FieldExtractor;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.SortKeys;
import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.security.MessageDigest;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * What a shard enforces for a unique index: a cell gains a value only with a {@link Permit}.
 *
 * @param name the index's
 * @param salt new for each build, so that no claim or permit of another build counts
 */
public record UniqueRule(String name, Bytes column, List<String> fields, Bytes salt) {
  /** Arrays give a cell several values, and multiply when there are several fields. */
  public static final int MAX_VALUES = 100;

  private static final int DIGEST_BYTES = 16;

  /**
   * The digests of a body's values, which are none if any field is null or missing. Empty if it has
   * too many. Stored data depends on the digests.
   */
  public Optional<Set<Bytes>> digests(Bytes body) {
    List<Set<Bytes>> values = fields.stream().<Set<Bytes>>map(_ -> new LinkedHashSet<>()).toList();
    new FieldExtractor(fields.stream().map(FieldPath::verbatim).toList())
        .extract(
            JsonSlice.of(body),
            (field, found, _) ->
                found.flatten(value -> {
                  if (value.kind() != SortKeys.Kind.NULL
                      && values.get(field).size() <= MAX_VALUES) {
                    values.get(field).add(digest(Bytes.EMPTY, SortKeys.of(value)));
                  }
                }));
    double count = values.stream().mapToDouble(Set::size).reduce(1, (a, b) -> a * b);
    if (count == 0 || count > MAX_VALUES) {
      return count == 0 ? Optional.of(Set.of()) : Optional.empty();
    }
    List<Bytes> digests = List.of(salt);
    for (Set<Bytes> field : values) {
      digests =
          digests.stream().flatMap(head -> field.stream().map(it -> digest(head, it))).toList();
    }
    return Optional.of(new LinkedHashSet<>(digests));
  }

  /** Those of a loaded version. One with too many is from before the rule, and fails its build. */
  public Set<Bytes> digestsOf(CellVersion live) {
    return digests(requireNonNull(live.body())).orElse(Set.of());
  }

  public UniqueRule resalted(Bytes entropy) {
    return new UniqueRule(name, column, fields, digest(salt, entropy));
  }

  public Problem violation() {
    return new Problem(
        ErrorCode.UNIQUE_VIOLATION,
        "another cell has the same %s, and the index '%s' is unique"
            .formatted(String.join(" and ", fields), name));
  }

  private static Bytes digest(Bytes head, Bytes tail) {
    MessageDigest sha = Sha256.newDigest();
    sha.update(head.array());
    return Bytes.wrap(sha.digest(tail.array())).prefix(DIGEST_BYTES);
  }
}
