package dev.cellar.backup;

import dev.cellar.auth.Grant;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.http.Route;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.io.UncheckedIOException;
import java.util.List;

/** The steps of {@code cellar backup} and {@code cellar restore}. */
public record BackupRoutes(ClusterLink cluster) {
  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/backup", Route.Access.BACKUP, this::step)
            .withBodyUpTo(BackupCall.MAX_BYTES));
  }

  private Response step(Request request) {
    BackupCall<?> call = decode(request.body());
    if (!(call instanceof BackupCall.OfBackup)) {
      request.grant().require(Grant.Role.ADMIN);
    }
    return Response.of(
        "application/octet-stream", WireCodec.encode(cluster.send(call), call.replyType()));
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
