package dev.cellar.cli.backup;

import dev.cellar.backup.Call;
import dev.cellar.backup.Link;
import dev.cellar.cell.Bytes;
import dev.cellar.cell.CellarException;
import dev.cellar.cell.ErrorCode;
import dev.cellar.cell.Wire;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.CellarClient;
import dev.cellar.client.NotFoundException;
import java.time.Duration;

/** Carries the steps of a backup or a restore over the client, with its retries. */
record ClientLink(CellarClient client) implements Link {
  static CellarClient.Builder configure(CellarClient.Builder client) {
    return client
        .directRouting(false)
        .attemptTimeout(Duration.ofSeconds(20))
        .timeout(Duration.ofMinutes(1));
  }

  @Override
  @SuppressWarnings("unchecked") // The reply is decoded as the call's type argument.
  public <R> R send(Call<R> call) {
    ApiRequest request =
        ApiRequest.of("POST", "backup")
            .effect(call.readOnly() ? ApiRequest.Effect.NONE : ApiRequest.Effect.IDEMPOTENT);
    try {
      byte[] reply = client.callBinary(request, Wire.encode(call).array());
      return (R) Wire.decode(Bytes.wrap(reply), call.replyType());
    } catch (NotFoundException e) {
      if (e.code().equals(ErrorCode.DATASTORE_NOT_FOUND.wireName())) {
        throw new CellarException(ErrorCode.DATASTORE_NOT_FOUND, String.valueOf(e.getMessage()));
      }
      throw e;
    }
  }
}
