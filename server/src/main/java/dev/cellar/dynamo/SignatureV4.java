package dev.cellar.dynamo;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.cellar.util.Bytes;
import dev.cellar.util.Sha256;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The {@code Authorization} header of AWS's Signature Version 4, on a {@code POST /}.
 *
 * @param day such as {@code 20270101}
 * @param headers the names of those that it signs, in lower case
 */
record SignatureV4(
    String keyId, String day, String region, List<String> headers, String signature) {
  private static final String ALGORITHM = "AWS4-HMAC-SHA256";
  private static final String SERVICE = "dynamodb";
  private static final String TERMINATOR = "aws4_request";
  private static final Pattern SPACES = Pattern.compile("[ \\t]+");
  private static final Pattern FORM =
      Pattern.compile(
          "%s +Credential=([^/, ]{1,128})/([0-9]{8})/([\\w-]{1,64})/%s/%s[, ]+SignedHeaders=([a-z0-9;_-]{1,2000})[, ]+Signature=([0-9a-f]{64})"
              .formatted(ALGORITHM, SERVICE, TERMINATOR));

  /** Null if it is anything else, such as a signature for another service. */
  static @Nullable SignatureV4 parse(String authorization) {
    Matcher parts = FORM.matcher(authorization);
    if (!parts.matches()) {
      return null;
    }
    // Each name may occur once, or a short request could have a long header hashed many times.
    List<String> headers = List.of(parts.group(4).split(";", -1));
    return headers.stream().distinct().count() < headers.size()
        ? null
        : new SignatureV4(parts.group(1), parts.group(2), parts.group(3), headers, parts.group(5));
  }

  /** The key that a secret gives for one day and region. */
  static final class ScopedKey {
    private final List<String> scope;
    private final byte[] key;

    ScopedKey(String secret, List<String> scope) {
      byte[] derived = ("AWS4" + secret).getBytes(UTF_8);
      for (String part : scope) {
        derived = Sha256.hmac(derived, part.getBytes(UTF_8));
      }
      this.scope = scope;
      key = derived;
    }

    boolean fits(SignatureV4 signature) {
      return scope.equals(signature.scope());
    }
  }

  List<String> scope() {
    return List.of(day, region, SERVICE, TERMINATOR);
  }

  /** {@code time} is the request's {@code X-Amz-Date}. */
  boolean signs(ScopedKey key, String time, Function<String, List<String>> values, Bytes body) {
    StringBuilder request = new StringBuilder("POST\n/\n\n");
    for (String header : headers) {
      List<String> lines =
          values.apply(header).stream()
              .map(it -> SPACES.matcher(it.strip()).replaceAll(" "))
              .toList();
      request.append(header).append(':').append(String.join(",", lines)).append('\n');
    }
    request.append('\n').append(String.join(";", headers)).append('\n').append(hash(body.array()));
    String signed =
        String.join(
            "\n",
            ALGORITHM,
            time,
            String.join("/", scope()),
            hash(request.toString().getBytes(ISO_8859_1)));
    return MessageDigest.isEqual(
        Sha256.hmac(key.key, signed.getBytes(UTF_8)), HexFormat.of().parseHex(signature));
  }

  private static String hash(byte[] bytes) {
    return HexFormat.of().formatHex(Sha256.newDigest().digest(bytes));
  }
}
