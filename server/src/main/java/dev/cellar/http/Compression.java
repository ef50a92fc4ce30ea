package dev.cellar.http;

import dev.cellar.util.Bytes;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;

/** Compresses large answers with gzip, for callers whose {@code Accept-Encoding} asks for it. */
final class Compression {
  /** A smaller answer takes a packet or two either way. */
  private static final int LEAST_BYTES = 2 << 10;

  private static final int PIECE_BYTES = 128 << 10;
  private static final Pattern CODING =
      Pattern.compile("\\s*+([^;\\s]++)\\s*+(?:;\\s*+q=([01](?:\\.[0-9]{0,3})?)\\s*+)?");

  private Compression() {}

  /**
   * Whether the answer depends on {@code Accept-Encoding}. One with an ETag never does: a strong
   * tag stands for exact bytes, and callers send it back in {@code If-Match}. Nor does one with a
   * checksum.
   */
  static boolean applies(Response response) {
    return response.body().length() >= LEAST_BYTES
        && response.status() == 200
        && !response.has("ETag")
        && !response.has(Response.CHECKSUM);
  }

  /** Whether the header's lines allow gzip, and do not prefer the answer as it is. */
  static boolean wanted(List<String> acceptEncoding) {
    if (acceptEncoding.isEmpty()) {
      return false;
    }
    Map<String, Double> weights = new HashMap<>();
    for (String item : String.join(",", acceptEncoding).toLowerCase(Locale.ROOT).split(",", -1)) {
      Matcher coding = CODING.matcher(item);
      if (coding.matches()) {
        weights.put(
            coding.group(1).equals("x-gzip") ? "gzip" : coding.group(1),
            coding.group(2) == null ? 1 : Double.parseDouble(coding.group(2)));
      }
    }
    double others = weights.getOrDefault("*", 0.0);
    double gzip = weights.getOrDefault("gzip", others);
    return gzip > 0 && gzip >= weights.getOrDefault("identity", others);
  }

  /** For a virtual thread. */
  static Response gzip(Response response) {
    byte[] plain = response.body().array();
    ByteArrayOutputStream packed = new ByteArrayOutputStream(plain.length / 4);
    try (GZIPOutputStream out = new FastGzip(packed)) {
      for (int from = 0; from < plain.length; from += PIECE_BYTES) {
        if (from > 0) {
          letOthersRun();
        }
        out.write(plain, from, Math.min(PIECE_BYTES, plain.length - from));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new Response(response.status(), response.headers(), Bytes.wrap(packed.toByteArray()))
        .with("Content-Encoding", "gzip");
  }

  @SuppressWarnings("ThreadPriorityCheck") // Nothing else takes a virtual thread off its carrier.
  private static void letOthersRun() {
    Thread.yield();
  }

  private static final class FastGzip extends GZIPOutputStream {
    FastGzip(ByteArrayOutputStream out) throws IOException {
      super(out, 16 << 10);
      def.setLevel(Deflater.BEST_SPEED);
    }
  }
}
