package dev.cellar.transaction;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.Attempt;
import dev.cellar.model.Outcome;
import dev.cellar.shard.intents.Vote;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The ledger's last word on an attempt. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
public sealed interface LedgerVerdict {
  /**
   * The key has committed. If the entry names another attempt, this one never will.
   *
   * @param outcomes those of the ledger's own share, if it was decided just now
   */
  @JsonTypeName("Committed")
  record Committed(LedgerEntry entry, List<Outcome> outcomes) implements LedgerVerdict {
    boolean by(Attempt attempt) {
      return entry.attempt().equals(attempt.id().text());
    }
  }

  /** The attempt will never commit. {@code reason} is null if it was told to abort. */
  @JsonTypeName("Rejected")
  record Rejected(@Nullable Vote reason) implements LedgerVerdict {}
}
