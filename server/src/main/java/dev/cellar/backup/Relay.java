package dev.cellar.backup;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.Datastore;
import dev.cellar.cell.CellarException;
import dev.cellar.leaderless.Leaderless;
import dev.cellar.routing.Router;
import dev.cellar.shard.Consistency;

/** On any node: passes calls on to the nodes that they are for. */
public record Relay(Router router, Leaderless leaderless) implements Link {
  @Override
  @SuppressWarnings("unchecked") // Each case gives the reply of its kind of call.
  public <R> R send(Call<R> call) {
    return (R) route(call);
  }

  private Object route(Call<?> call) {
    return switch (call) {
      case Call.ScanRing scan -> leaderless.versions(find(scan.datastore()), scan.after());
      case Call.LoadRing load -> {
        load.cells().forEach(PartLoader::check);
        leaderless.restore(hidden(load.session(), load.datastore()), load.cells());
        yield true;
      }
      case Call.ToShard target -> {
        Datastore datastore =
            call instanceof Call.LoadPart || call instanceof Call.SealPart
                ? hidden(target.session(), target.datastore())
                : find(target.datastore());
        datastore.settings().requireLeader("a partition's backup");
        yield router.call(datastore, target.token(), call, Consistency.STRONG);
      }
      default -> router.directory().callLeader(Catalog.GROUP, call, Router.deadline());
    };
  }

  private Datastore hidden(long session, long id) {
    Datastore datastore = find(id);
    if (!Staging.isOf(session, datastore)) {
      throw CellarException.refused(datastore.name() + " is not being restored");
    }
    return datastore;
  }

  private Datastore find(long id) {
    return router
        .directory()
        .catalog()
        .datastore(id)
        .or(() -> router.directory().refresh(Router.deadline()).datastore(id))
        .orElseThrow(CellarException::datastoreDropped);
  }
}
