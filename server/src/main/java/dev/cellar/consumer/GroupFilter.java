package dev.cellar.consumer;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.cellar.error.ProblemException;
import dev.cellar.filter.FilterMatcher;
import dev.cellar.filter.FilterParser;
import dev.cellar.http.JsonFields;
import dev.cellar.util.Bytes;
import java.io.UncheckedIOException;

/** A group's {@code where}. It is kept as its text, which can be shown again. */
final class GroupFilter {
  /** It is part of the catalog, and of every message about the group. */
  private static final int MAX_BYTES = 8 << 10;

  private static final long CACHED_TEXT_BYTES = 1 << 20;

  private static final LoadingCache<Bytes, FilterMatcher> MATCHERS =
      Caffeine.newBuilder()
          .executor(Runnable::run)
          .maximumWeight(CACHED_TEXT_BYTES)
          .weigher((Bytes text, FilterMatcher _) -> 128 + text.length())
          .build(text -> new FilterMatcher(FilterParser.parse(text)));

  private GroupFilter() {}

  /** The text of a filter that a user has given, or a refusal that names its fault. */
  static Bytes checked(JsonNode where) {
    Bytes text;
    try {
      text = Bytes.wrap(JsonFields.MAPPER.writeValueAsBytes(where));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
    if (text.length() > MAX_BYTES) {
      throw ProblemException.badRequest(
          "a group's where may be at most %d bytes, not %d".formatted(MAX_BYTES, text.length()));
    }
    FilterParser.parse(text);
    return text;
  }

  static boolean matches(Bytes where, Bytes body) {
    return MATCHERS.get(where).matches(body);
  }
}
