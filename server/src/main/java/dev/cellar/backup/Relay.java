package dev.cellar.backup;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.routing.Router;
import dev.cellar.shard.Consistency;

/** On any node: passes calls on to the leaders that they are for. */
public record Relay(Router router) implements Link {
  @Override
  public <R> R send(Call<R> call) {
    if (!(call instanceof Call.ToShard target)) {
      return router.directory().callLeader(Catalog.GROUP, call, Router.deadline());
    }
    Datastore datastore = find(target.datastore());
    if ((call instanceof Call.LoadPart || call instanceof Call.SealPart)
        && !Staging.isOf(target.session(), datastore)) {
      throw CellarException.refused(datastore.name() + " is not being restored");
    }
    return router.call(datastore, target.token(), call, Consistency.STRONG);
  }

  private Datastore find(long id) {
    return router
        .directory()
        .catalog()
        .datastore(id)
        .or(() -> router.directory().refresh(Router.deadline()).datastore(id))
        .orElseThrow(() ->
            new CellarException(ErrorCode.DATASTORE_NOT_FOUND, "the datastore has been dropped"));
  }
}
