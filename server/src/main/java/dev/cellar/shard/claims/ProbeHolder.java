package dev.cellar.shard.claims;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellRef;
import dev.cellar.model.CellVersion;
import dev.cellar.model.Permit;
import dev.cellar.model.UniqueRule;
import dev.cellar.rpc.Message;
import dev.cellar.shard.sequencer.DecisionContext;
import dev.cellar.shard.sequencer.ShardOperation;
import dev.cellar.shard.state.Blocked;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Asks whether a cell that a claim names has the value, and revokes its ticket. So a cell that is
 * found without the value cannot gain it under that claim.
 *
 * @param patient whether to leave a ticket alone whose write is probably on its way
 */
@JsonTypeName("ProbeHolder")
public record ProbeHolder(
    long datastore, CellKey key, UniqueRule rule, Permit.Ticket ticket, boolean patient)
    implements Message<ProbeHolder.Standing>, ShardOperation<ProbeHolder.Standing> {
  /** Keeps racing writers from revoking each other's tickets for ever. */
  private static final long PATIENCE_MICROS = 1_000_000;

  public enum Standing {
    HAS,
    LACKS,
    /** Its ticket is still good. */
    PENDING
  }

  @Override
  public List<ShardOperation.Lookup> lookups() {
    return List.of(new ShardOperation.Lookup(new CellRef(datastore, key), null));
  }

  @Override
  public Standing decide(DecisionContext context) {
    Optional<CellVersion> head = context.head(datastore, key);
    if (context.state().locked(datastore, key)) {
      throw Blocked.on(Set.of(new CellRef(datastore, key)));
    }
    boolean has =
        head.filter(it -> it.liveAt(context.now()))
            .filter(it ->
                rule.digestsOf(UniqueCheck.loaded(context, datastore, it))
                    .contains(ticket.digest()))
            .isPresent();
    if (UniqueCheck.usable(context, datastore, key, ticket)) {
      boolean written = head.filter(it -> it.position() > ticket.issued()).isPresent();
      if (patient && !has && !written && context.now() - ticket.issued() < PATIENCE_MICROS) {
        return Standing.PENDING;
      }
      context.rememberRequest(datastore, key, ticket.revocation(), 0);
    }
    return has ? Standing.HAS : Standing.LACKS;
  }
}
