package dev.cellar.client.internal.engine;

import dev.cellar.client.ApiRequest;
import org.jspecify.annotations.Nullable;

/** How many replicas of a leaderless datastore a request needs. Null leaves it to the datastore. */
public record Replicas(@Nullable Integer r, @Nullable Integer w) {
  public static final Replicas DEFAULT = new Replicas(null, null);

  ApiRequest onRead(ApiRequest request) {
    return request.query("r", r);
  }

  ApiRequest onWrite(ApiRequest request) {
    return request.query("w", w);
  }

  ApiRequest onBatch(ApiRequest request) {
    return onWrite(onRead(request));
  }
}
