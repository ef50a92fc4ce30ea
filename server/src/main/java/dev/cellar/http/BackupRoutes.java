package dev.cellar.http;

import dev.cellar.backup.Call;
import dev.cellar.backup.Link;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.Wire;
import java.io.UncheckedIOException;
import java.util.List;

/** The steps of {@code cellar backup} and {@code cellar restore}. */
public record BackupRoutes(Link cluster) {
  public List<Route> routes() {
    return List.of(
        Route.of("POST /v1/backup", Route.Access.ADMIN, this::step).withBodyUpTo(Call.MAX_BYTES));
  }

  private Response step(Request request) {
    Call<?> call = decode(request.body());
    return Response.of(
        "application/octet-stream", Wire.encode(cluster.send(call), call.replyType()));
  }

  private static Call<?> decode(Bytes body) {
    try {
      if (body.length() > 1 && body.array()[0] == Wire.FORMAT) {
        return Wire.decode(body, Call.class);
      }
    } catch (UncheckedIOException _) {
      // Refused below.
    }
    throw CellarException.badRequest(
        "the body is not a step of this version's 'cellar backup' or 'cellar restore'");
  }
}
