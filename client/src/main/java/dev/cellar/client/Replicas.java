package dev.cellar.client;

import org.jspecify.annotations.Nullable;

/** How many replicas of a leaderless datastore a request needs. Null leaves it to the datastore. */
record Replicas(@Nullable Integer r, @Nullable Integer w) {
  static final Replicas DEFAULT = new Replicas(null, null);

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
