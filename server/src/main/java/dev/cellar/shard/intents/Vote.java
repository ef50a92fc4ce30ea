package dev.cellar.shard.intents;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.api.ErrorCode;
import dev.cellar.api.Limits;
import dev.cellar.error.Problem;
import dev.cellar.model.Outcome;
import java.util.List;
import java.util.Optional;

/** What a shard says to its {@link Share} of a transaction. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface Vote {
  /**
   * Every operation holds.
   *
   * @param time the commit time may be no earlier
   * @param outcomes one for each operation of the share. An intent's positions are provisional.
   */
  @JsonTypeName("Yes")
  record Yes(long time, List<Outcome> outcomes, Sizes sizes) implements Vote {}

  /** The transaction fails. {@code index} names the operation to blame, or is negative. */
  @JsonTypeName("No")
  record No(int index, Problem problem) implements Vote {}

  /**
   * Another transaction goes first.
   *
   * @param holding whether an earlier copy of this message has taken locks
   */
  @JsonTypeName("Yield")
  record Yield(boolean holding) implements Vote {}

  /** The shard does not own all the cells. */
  @JsonTypeName("Parted")
  record Parted() implements Vote {}

  /** The attempt's deadline is past, or too far ahead, by the shard's clock. */
  @JsonTypeName("Untimely")
  record Untimely() implements Vote {}

  /** The bytes of bodies that operations write and get. The limits hold wherever the cells are. */
  record Sizes(long written, long read) {
    public static final Sizes NONE = new Sizes(0, 0);

    private static final long MAX_READ_BYTES = Limits.MAX_BODY_BYTES;

    public Sizes plus(Sizes other) {
      return new Sizes(written + other.written, read + other.read);
    }

    public Optional<Problem> excess() {
      if (written > Limits.MAX_TRANSACTION_BYTES) {
        return Optional.of(
            new Problem(ErrorCode.TOO_LARGE, "a transaction may write at most 4 MiB of bodies"));
      }
      return read > MAX_READ_BYTES
          ? Optional.of(
              new Problem(ErrorCode.TOO_LARGE, "a transaction may get at most 16 MiB of bodies"))
          : Optional.empty();
    }
  }
}
