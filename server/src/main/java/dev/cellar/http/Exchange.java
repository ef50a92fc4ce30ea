package dev.cellar.http;

import static java.util.Objects.requireNonNull;

import dev.cellar.api.ErrorCode;
import dev.cellar.api.Units;
import dev.cellar.auth.Identity;
import dev.cellar.catalog.DatastoreNames;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.error.WriteDoubt;
import dev.cellar.sql.LargeReads;
import dev.cellar.util.Blocking;
import dev.cellar.util.Bytes;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.HttpServerRequest;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One request from its first byte to its answer. It runs on its event loop, except for a handler
 * that needs a wait, and for compression.
 */
final class Exchange {
  private static final Logger LOG = LoggerFactory.getLogger(Exchange.class);

  /** A refused body is read and dropped up to here, since many clients listen only afterwards. */
  private static final long MAX_DISCARDED_BYTES = 64 << 20;

  /** A quick route's handler is tried on the event loop if the body is no longer than this. */
  private static final int MAX_QUICK_BYTES = 16 << 10;

  private final HttpServerRequest request;
  private final RouteTable.Match match;
  private final Admission admission;
  private final Supplier<Identity> permit;
  private final Function<Problem, Response> refusals;
  private final Connections.Link link;
  private final Context context = requireNonNull(Vertx.currentContext());
  private final BodyPieces pieces = new BodyPieces();
  private final Caller caller;
  private final WriteDoubt doubt = new WriteDoubt();
  private long taken;
  private boolean handedOn;
  private @Nullable Timeline timeline;

  /** {@code permit} refuses a caller that may not use the route, or no longer may. */
  Exchange(
      HttpServerRequest request,
      Connections.Link link,
      RouteTable.Match match,
      Admission admission,
      Supplier<Identity> permit,
      Function<Problem, Response> refusals) {
    this.request = request;
    this.match = match;
    this.admission = admission;
    this.permit = permit;
    this.refusals = refusals;
    this.link = link;
    caller = new Caller(request.remoteAddress());
  }

  /** Answers before the body has been read. */
  static void refuse(HttpServerRequest request, Response response) {
    Connections.Link link = Connections.of(request);
    request.handler(_ -> {
      if (request.bytesRead() > MAX_DISCARDED_BYTES) {
        link.close();
      }
    });
    request.endHandler(_ -> link.bodyDropped());
    // A client that waits to be told to go on sends no body, so the connection is out of step.
    boolean waiting = request.getHeader("Expect") != null && request.bytesRead() == 0;
    link.send(
        request.response(),
        waiting ? response.with("Connection", "close") : response,
        (_, _) -> {
          if (waiting) {
            var _ = request.connection().close();
          }
        });
  }

  void begin() {
    guarded(() -> {
      admission.enter();
      var _ = permit.get();
      String length = request.getHeader(HttpHeaders.CONTENT_LENGTH);
      checkSize(length == null ? 0 : Long.parseLong(length));
      request.handler(piece -> guarded(() -> receive(piece)));
      request.endHandler(_ -> run());
      request.exceptionHandler(_ -> giveUp());
      if ("100-continue".equalsIgnoreCase(request.getHeader(HttpHeaders.EXPECT))) {
        var _ = request.response().writeContinue();
      }
    });
  }

  /** The name of the datastore that it is about, which need not exist. */
  @Nullable String datastore() {
    Bytes datastore = match.path().get("datastore");
    if (datastore != null) {
      return datastore.text();
    }
    Bytes queue = match.path().get("queue");
    return queue != null ? DatastoreNames.queue(queue.text()) : caller.datastore();
  }

  Caller caller() {
    return caller;
  }

  /** Where its time went. Without a timeline it waited for nothing but its own body. */
  Map<String, Long> timeSpent(long start, long end) {
    return timeline == null ? Map.of("receiving", end - start) : timeline.parts(start, end);
  }

  private void receive(Buffer piece) {
    taken += piece.length();
    admission.take(piece.length());
    admission.checkRoom(taken);
    checkSize(taken);
    pieces.add(piece);
  }

  private void checkSize(long bytes) {
    int most = match.route().maxBodyBytes();
    if (bytes > most) {
      throw new ProblemException(
          ErrorCode.TOO_LARGE,
          "this request's body may be at most %s (%d bytes)"
              .formatted(Units.SIZE.format(most), most));
    }
  }

  private void guarded(Runnable step) {
    try {
      step.run();
    } catch (ProblemException e) {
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
    link.handlerStarted();
    if (taken > MAX_QUICK_BYTES || !match.route().traits().contains(Route.Trait.QUICK)) {
      answerOnThread(() -> handle(pieces.take()));
      return;
    }
    Bytes body = pieces.take();
    Supplier<Response> work = () -> handle(body);
    Blocking first = Blocking.first();
    Response response = link.attempt(first, work);
    CompletableFuture<?> prefetch = first.prefetch();
    if (prefetch == null) {
      conclude(response, work);
    } else {
      repeatAfter(prefetch, work);
    }
  }

  /** If the prefetch has failed, the handler meets that failure for itself, on a thread. */
  private void repeatAfter(CompletableFuture<?> prefetch, Supplier<Response> work) {
    Timeline stages = beginWaiting();
    var _ =
        prefetch.whenComplete((_, _) -> {
          stages.prefetched();
          context.runOnContext(
              _ -> conclude(link.attempt(Blocking.repeat(), () -> stages.run(work)), work));
        });
  }

  private void conclude(@Nullable Response response, Supplier<Response> work) {
    if (response == null) {
      answerOnThread(work);
    } else if (compresses(response)) {
      answerOnThread(() -> response);
    } else {
      deliver(response, null);
    }
  }

  private Timeline beginWaiting() {
    if (timeline == null) {
      request.response().closeHandler(_ -> caller.hangUp());
      timeline = new Timeline();
    }
    return timeline;
  }

  private void answerOnThread(Supplier<Response> work) {
    Timeline stages = beginWaiting();
    Thread.startVirtualThread(() -> {
      LargeReads largeReads = LargeReads.begin();
      Response plain = stages.run(work);
      if (match.route().access() != Route.Access.NODE) {
        largeReads.close(); // Admission counts a user's answer from here on.
      }
      Response response = compresses(plain) ? Compression.gzip(plain) : plain;
      try {
        context.runOnContext(_ -> deliver(response, largeReads));
      } catch (RejectedExecutionException _) {
        largeReads.close(); // The node has stopped, and the connection with it.
      }
    });
  }

  private boolean compresses(Response response) {
    return Compression.applies(response)
        && Compression.wanted(request.headers().getAll(HttpHeaders.ACCEPT_ENCODING));
  }

  private void deliver(Response response, @Nullable LargeReads largeReads) {
    if (caller.gone()) {
      caller.loseAnswer();
    }
    link.send(
        request.response(),
        response,
        (_, failure) -> {
          if (failure != null) {
            caller.loseAnswer();
          }
          if (largeReads != null) {
            largeReads.close();
          }
          admission.leave(taken);
        });
  }

  /** Runs the handler that a feature declared, such as one of {@code CellRoutes}. */
  private Response handle(Bytes body) {
    Route route = match.route();
    try {
      Identity identity = permit.get();
      caller.identify(identity);
      Request arrived = new Request(match, request.headers(), body, identity.grant(), caller);
      Supplier<Response> work = () -> route.handler().apply(arrived);
      // A read may repair replicas on its way, but has no write of its own to be in doubt about.
      Response response = route.readOnly() ? work.get() : doubt.track(work);
      if (route.access() != Route.Access.NODE) {
        hold(response.body().length());
      }
      return Compression.applies(response) ? response.with("Vary", "Accept-Encoding") : response;
    } catch (ProblemException e) {
      caller.loseAnswer();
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
    return refusals.apply(problem.withoutRedirect());
  }

  /** An answer is counted until it is read. A 429 in its place must mean that nothing changed. */
  private void hold(int answerBytes) {
    taken += answerBytes;
    admission.take(answerBytes);
    if (!doubt.possible() || caller.canLoseAnswer()) {
      var _ = permit.get(); // A long poll may have outlasted its token.
    }
    if (!doubt.possible()) {
      admission.checkRoom(answerBytes);
    } else if (admission.swampedBy(answerBytes)) {
      throw new ProblemException(
          ErrorCode.OUTCOME_UNKNOWN,
          "the request ran, but this node holds too many unread answers to keep this one");
    }
  }
}
