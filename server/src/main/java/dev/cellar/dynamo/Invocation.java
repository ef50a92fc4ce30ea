package dev.cellar.dynamo;

import com.dynatrace.hash4j.hashing.Hashing;
import dev.cellar.http.Request;
import dev.cellar.model.ItemWrite;
import dev.cellar.model.RequestId;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a request's headers say of the SDK's call, of which it is one attempt.
 *
 * @param id what the attempts share, if the SDK sent an id. It covers the request too, so that
 *     another request with the same id is no retry.
 * @param stamp see {@link ItemWrite#stamp}
 * @param retry whether it says that an earlier attempt was made, which may have written
 */
record Invocation(@Nullable RequestId id, int stamp, boolean retry) {
  private static final Pattern ATTEMPT = Pattern.compile("\\battempt=([1-9][0-9]*)");

  static Invocation of(Request http) {
    Matcher attempt = ATTEMPT.matcher(http.header("amz-sdk-request").orElse(""));
    boolean numbered = attempt.find();
    boolean first = numbered && attempt.group(1).equals("1");
    // A proxy's copy of a first attempt has the same date.
    int date = http.header("X-Amz-Date").orElse("").hashCode();
    int stamp = first ? 1 + Math.floorMod(date, ItemWrite.MAX_STAMP) : 0;
    return new Invocation(idOf(http), stamp, numbered && !first);
  }

  private static @Nullable RequestId idOf(Request http) {
    String given = http.header("amz-sdk-invocation-id").orElse("");
    if (given.isEmpty()) {
      return null;
    }
    byte[] digest =
        Hashing.xxh3_128()
            .hashStream()
            .putString(given)
            .putString(http.header("X-Amz-Target").orElse(""))
            .putBytes(http.body().array())
            .get()
            .toByteArray();
    return new RequestId(HexFormat.of().formatHex(digest), RequestId.Lifetime.RETRY);
  }
}
