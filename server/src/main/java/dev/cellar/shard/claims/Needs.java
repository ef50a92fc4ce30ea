package dev.cellar.shard.claims;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.util.Base64;
import java.util.List;
import java.util.Optional;

/**
 * The values that writes would bring, and have no tickets for. It travels as a problem's hint.
 *
 * @param clock that of the shard that asks
 */
public record Needs(long clock, List<Need> values) {
  /** {@code rule} is a name, and {@code salt} tells its builds apart. */
  public record Need(int index, long datastore, String rule, Bytes salt, Bytes digest) {}

  public static Optional<Needs> in(Problem problem) {
    return problem.code() != ErrorCode.CLAIMS_NEEDED
        ? Optional.empty()
        : Optional.of(
            WireCodec.decode(
                Bytes.wrap(Base64.getDecoder().decode(requireNonNull(problem.hint()))),
                Needs.class));
  }

  /** The same for the operation with this index, since a write that stands alone knows of none. */
  public Needs of(int index) {
    return new Needs(
        clock,
        values.stream()
            .map(it -> new Need(index, it.datastore, it.rule, it.salt, it.digest))
            .toList());
  }

  Problem problem() {
    return new Problem(
        ErrorCode.CLAIMS_NEEDED,
        "a unique value has yet to be claimed",
        Base64.getEncoder().encodeToString(WireCodec.encode(this).array()));
  }
}
