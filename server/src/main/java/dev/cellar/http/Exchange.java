package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Problem;
import dev.cellar.cell.Sizes;
import dev.cellar.raft.Attempts;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One request from its first byte to its answer. All but the handler runs on its event loop. */
final class Exchange {
  private static final Logger LOG = LoggerFactory.getLogger(Exchange.class);

  /** A refused body is read and dropped up to here, since many clients listen only afterwards. */
  private static final long MAX_DISCARDED_BYTES = 64 << 20;

  private final HttpServerRequest request;
  private final RouteTable.Match match;
  private final Admission admission;
  private final Context context = requireNonNull(Vertx.currentContext());
  private final List<Buffer> pieces = new ArrayList<>();
  private long taken;
  private boolean handedOn;

  Exchange(HttpServerRequest request, RouteTable.Match match, Admission admission) {
    this.request = request;
    this.match = match;
    this.admission = admission;
  }

  /** Answers before the body has been read. */
  static void refuse(HttpServerRequest request, Response response) {
    request.handler(_ -> {
      if (request.bytesRead() > MAX_DISCARDED_BYTES) {
        var _ = request.connection().close();
      }
    });
    // A client that waits to be told to go on sends no body, so the connection is out of step.
    boolean waiting = request.getHeader("Expect") != null && request.bytesRead() == 0;
    var _ =
        send(request, waiting ? response.with("Connection", "close") : response)
            .onComplete(_ -> {
              if (waiting) {
                var _ = request.connection().close();
              }
            });
  }

  void begin() {
    guarded(() -> {
      admission.enter();
      String length = request.getHeader("Content-Length");
      checkSize(length == null ? 0 : Long.parseLong(length));
      request.handler(piece -> guarded(() -> receive(piece)));
      request.endHandler(_ -> run());
      request.exceptionHandler(_ -> giveUp());
      if ("100-continue".equalsIgnoreCase(request.getHeader("Expect"))) {
        var _ = request.response().writeContinue();
      }
    });
  }

  private void receive(Buffer piece) {
    taken += piece.length();
    admission.take(piece.length());
    checkSize(taken);
    pieces.add(piece);
  }

  private void checkSize(long bytes) {
    int most = match.route().maxBodyBytes();
    if (bytes > most) {
      throw new CellarException(
          ErrorCode.TOO_LARGE,
          "this request's body may be at most %s (%d bytes)".formatted(Sizes.format(most), most));
    }
  }

  private void guarded(Runnable step) {
    try {
      step.run();
    } catch (CellarException e) {
      giveUp();
      refuse(request, failure(e.problem()));
    }
  }

  private void giveUp() {
    if (!handedOn) {
      handedOn = true;
      pieces.clear();
      admission.leave(taken);
    }
  }

  private void run() {
    if (handedOn) {
      return;
    }
    handedOn = true;
    byte[] body = new byte[(int) taken];
    int offset = 0;
    for (Buffer piece : pieces) {
      piece.getBytes(body, offset);
      offset += piece.length();
    }
    pieces.clear();
    Request whole = new Request(match, request.headers(), Bytes.wrap(body));
    Thread.startVirtualThread(() -> {
      Response response = handle(whole);
      context.runOnContext(_ -> {
        var _ = send(request, response).onComplete(_ -> admission.leave(taken));
      });
    });
  }

  private Response handle(Request whole) {
    try {
      return match.route().handler().apply(whole);
    } catch (CellarException e) {
      return failure(e.problem());
    } catch (RuntimeException | StackOverflowError e) {
      LOG.error("{} {} failed", match.route().method(), match.route().template(), e);
      return failure(
          new Problem(
              ErrorCode.INTERNAL,
              "Cellar failed, and a write may or may not take effect; this node's log has the cause"));
    }
  }

  private Response failure(Problem problem) {
    if (match.route().access() == Route.Access.NODE) {
      return HttpTransport.failure(problem);
    }
    return Response.problem(
        problem.code() == ErrorCode.OUTCOME_UNKNOWN ? problem : Attempts.verdict(problem, false),
        null);
  }

  private static io.vertx.core.Future<Void> send(HttpServerRequest request, Response response) {
    HttpServerResponse out = request.response();
    if (out.closed() || out.ended()) {
      return io.vertx.core.Future.succeededFuture();
    }
    out.setStatusCode(response.status()).putHeader("X-Content-Type-Options", "nosniff");
    response.headers().forEach(out::putHeader);
    return out.end(Buffer.buffer(response.body().array()));
  }
}
