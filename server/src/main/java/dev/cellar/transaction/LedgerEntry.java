package dev.cellar.transaction;

import dev.cellar.http.JsonFields;
import dev.cellar.model.Outcome;
import dev.cellar.util.Bytes;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The record of a commit: the JSON body of a cell in the ledger. It holds no row key and no body,
 * so an erasure need not look here. The names of the components are stored.
 *
 * @param attempt the id of the attempt that committed
 * @param fingerprint a hash of the request, which tells a retry from a reused key
 * @param versions by operation, the version that it wrote or got, or 0
 * @param positions by operation, the position that it wrote if that was in the commit's own step,
 *     or 0
 * @param spread where it wrote, if it had intents
 */
public record LedgerEntry(
    String attempt,
    long time,
    long fingerprint,
    List<Long> versions,
    List<Long> positions,
    @Nullable Spread spread) {

  /** The names of the shards, by the map of the time, and of the datastores. */
  public record Spread(List<String> shards, List<String> datastores) {}

  public static LedgerEntry of(Bytes body) {
    try {
      return JsonFields.MAPPER.readValue(body.array(), LedgerEntry.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Bytes body() {
    try {
      return Bytes.wrap(JsonFields.MAPPER.writeValueAsBytes(this));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The version that an outcome names, or 0. */
  static long versionOf(@Nullable Outcome outcome) {
    return outcome instanceof Outcome.Written written
        ? written.version()
        : outcome instanceof Outcome.Found(var cell) ? cell.version() : 0;
  }
}
