package dev.cellar.backup;

import dev.cellar.audit.AuditTrail;
import dev.cellar.audit.AuditedAction;
import dev.cellar.auth.Grant;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.routing.ShardRouter;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import dev.cellar.util.Environment;
import dev.cellar.util.Times;
import java.io.UncheckedIOException;
import java.util.List;

/** The steps of {@code cellar backup} and {@code cellar restore}. */
public record BackupRoutes(BackupRelay cluster, AuditTrail trail) {
  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/backup", Route.Access.BACKUP, this::step)
            .withBodyUpTo(BackupCall.MAX_BYTES));
  }

  private Response step(Request request) {
    BackupCall<?> call = decode(request.body());
    if (!(call instanceof BackupCall.OfBackup)) {
      request.grant().require(Grant.Role.ADMIN);
    } else if (request.grant().role() == Grant.Role.BACKUP) {
      // A cut moves the shards' clocks, so a series of ever later ones would expire cells early.
      PartitionBackup.requireNear(cutOf(call), Times.micros(Environment.current().instant()));
    }
    Object reply =
        switch (call) {
          case BackupCall.PublishDatastores publish ->
              trail.record(
                  request.caller(), restored(publish.session()), () -> cluster.send(publish));
          // A backup is most needed when disks are full or failing.
          case BackupCall.BeginSession begin when begin.beginsBackup() ->
              trail.recordUrgent(
                  request.caller(),
                  AuditedAction.of("backup", "cluster", "begin a backup"),
                  () -> cluster.send(begin));
          default -> cluster.send(call);
        };
    return Response.of("application/octet-stream", WireCodec.encode(reply, call.replyType()));
  }

  /** Until it is published, a restore has changed nothing that anybody can see. */
  private List<AuditedAction> restored(long session) {
    Catalog catalog = cluster.router().directory().refresh(ShardRouter.deadline());
    return SessionEdits.staged(catalog, session).stream()
        .map(DatastoreDescriptor::finalName)
        .filter(name -> DatastoreNames.isUserName(name) || DatastoreNames.isQueue(name))
        .map(BackupRoutes::restoreOf)
        .toList();
  }

  private static AuditedAction restoreOf(String datastore) {
    String thing = DatastoreNames.isQueue(datastore) ? "queue" : "datastore";
    String name = DatastoreNames.shortName(datastore);
    return AuditedAction.of("restore", thing + "s/" + name, "restore " + thing + " " + name);
  }

  private static long cutOf(BackupCall<?> call) {
    return switch (call) {
      case BackupCall.ChooseCut choose -> choose.earliest();
      case BackupCall.ReadPart read -> read.cut();
      default -> 0;
    };
  }

  private static BackupCall<?> decode(Bytes body) {
    try {
      if (body.length() > 1 && body.array()[0] == WireCodec.FORMAT) {
        return WireCodec.decode(body, BackupCall.class);
      }
    } catch (UncheckedIOException _) {
      // Refused below.
    }
    throw ProblemException.badRequest(
        "the body is not a step of this version's 'cellar backup' or 'cellar restore'");
  }
}
