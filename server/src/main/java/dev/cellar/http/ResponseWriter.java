package dev.cellar.http;

import dev.cellar.util.Bytes;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;

/** Sends an answer piece by piece, which tells a slow reader from one that has stopped. */
record ResponseWriter(
    HttpServerResponse out, Connections.Link link, Bytes body, Promise<Void> done) {
  private static final int PIECE_BYTES = 128 << 10;

  /** Completes once the answer has left, or cannot. */
  static Future<Void> send(HttpServerResponse out, Connections.Link link, Response response) {
    if (out.closed() || out.headWritten()) {
      return Future.succeededFuture();
    }
    Bytes body = response.body();
    out.setStatusCode(response.status()).putHeader("X-Content-Type-Options", "nosniff");
    response.headers().forEach(out::putHeader);
    if (body.length() > PIECE_BYTES) {
      out.putHeader("Content-Length", Integer.toString(body.length()));
    }
    Promise<Void> done = Promise.promise();
    link.answerStarted();
    new ResponseWriter(out, link, body, done).sendFrom(0);
    return done.future().andThen(_ -> link.answerSent());
  }

  private void sendFrom(int offset) {
    int length = Math.min(PIECE_BYTES, body.length() - offset);
    Buffer piece = Buffer.buffer(length).appendBytes(body.array(), offset, length);
    if (offset + length == body.length()) {
      var _ = out.end(piece).onComplete(done);
      return;
    }
    var _ =
        out.write(piece)
            .onFailure(done::fail)
            .onSuccess(_ -> {
              link.progressed(length);
              sendFrom(offset + length);
            });
  }
}
