package dev.cellar.model;

import dev.cellar.util.Bytes;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a router has learned from the claims on the values that a write brings. Each value is named
 * by its digest under a {@link UniqueRule}.
 *
 * @param taken the values that other cells have
 */
public record Permit(List<Ticket> tickets, List<Bytes> taken, List<Release> releases) {
  public static final Permit NONE = new Permit(List.of(), List.of(), List.of());

  /**
   * Lets one cell gain a value, until it is revoked or lapses.
   *
   * @param issued the clock of the cell's shard, before the claim was made
   */
  public record Ticket(Bytes digest, long id, long issued) {
    /** Shorter than the life of the record that revokes it. */
    private static final long LIFE_MICROS = 60_000_000;

    public boolean lapsedAt(long now) {
      return now - issued >= LIFE_MICROS;
    }

    /** What its revocation is recorded under, on its cell. */
    public RequestId revocation() {
      return new RequestId("revoked " + id, RequestId.Lifetime.RETRY);
    }
  }

  /**
   * A value that the cell must end without, since the operation {@code heir} gives it to another.
   */
  public record Release(Bytes digest, int heir) {}

  public Permit with(Ticket ticket) {
    Stream<Ticket> others = tickets.stream().filter(it -> !it.digest.equals(ticket.digest));
    return new Permit(plus(others, ticket), taken, releases);
  }

  public Permit with(Release release) {
    return new Permit(tickets, taken, plus(releases.stream(), release));
  }

  public Permit withTaken(Bytes digest) {
    return new Permit(tickets, plus(taken.stream(), digest), releases);
  }

  long bytes() {
    return 64L * (tickets.size() + taken.size() + releases.size());
  }

  private static <T> List<T> plus(Stream<T> some, T one) {
    return Stream.concat(some, Stream.of(one)).distinct().toList();
  }
}
