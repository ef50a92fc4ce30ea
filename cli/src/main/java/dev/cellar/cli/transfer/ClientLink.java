package dev.cellar.cli.transfer;

import dev.cellar.api.ErrorCode;
import dev.cellar.backup.BackupCall;
import dev.cellar.backup.ClusterLink;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.NotFoundException;
import dev.cellar.error.ProblemException;
import dev.cellar.rpc.WireCodec;
import dev.cellar.util.Bytes;
import java.time.Duration;

/** Carries the steps of a backup or a restore over the client, with its retries. */
record ClientLink(CellarClient client) implements ClusterLink {
  static CellarClient.Builder configure(CellarClient.Builder client) {
    return client
        .directRouting(false)
        .attemptTimeout(Duration.ofSeconds(20))
        .timeout(Duration.ofMinutes(1));
  }

  @Override
  @SuppressWarnings("unchecked") // The reply is decoded as the call's type argument.
  public <R> R send(BackupCall<R> call) {
    ApiRequest request =
        ApiRequest.of("POST", "backup")
            .effect(call.readOnly() ? ApiRequest.Effect.NONE : ApiRequest.Effect.IDEMPOTENT);
    try {
      byte[] reply = client.callBinary(request, WireCodec.encode(call).array());
      return (R) WireCodec.decode(Bytes.wrap(reply), call.replyType());
    } catch (NotFoundException e) {
      if (e.code().equals(ErrorCode.DATASTORE_NOT_FOUND.wireName())) {
        throw new ProblemException(ErrorCode.DATASTORE_NOT_FOUND, String.valueOf(e.getMessage()));
      }
      throw e;
    }
  }
}
