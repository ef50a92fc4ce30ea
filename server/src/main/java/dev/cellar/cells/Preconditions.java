package dev.cellar.cells;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.error.ProblemException;
import dev.cellar.http.Request;
import dev.cellar.http.Response;
import dev.cellar.model.Condition;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A request's {@code If-Match} and {@code If-None-Match}, as RFC 9110 has them. */
record Preconditions(@Nullable Tags match, @Nullable Tags noneMatch) {
  private static final int MAX_TAGS = 100;

  /** One member of a list and what ends it. A position may come without its quotes. */
  private static final Pattern TAG =
      Pattern.compile(
          "[ \\t,]*+(?:(W/)?\"([^\\x00-\\x20\"\\x7f]*+)\"|([0-9]++))[ \\t]*+(?:,[ \\t,]*+|\\z)");

  private static final Pattern POSITION = Pattern.compile("[1-9][0-9]{0,17}");

  /** {@code *}, or the positions in a list of entity tags. Other servers' tags match nothing. */
  record Tags(boolean any, List<Long> strong, List<Long> all) {
    /** {@code name} is the header or field to blame for a bad value. */
    static Tags parse(String name, String text) {
      if (text.equals("*")) {
        return new Tags(true, List.of(), List.of());
      }
      List<Long> strong = new ArrayList<>();
      List<Long> all = new ArrayList<>();
      Matcher tag = TAG.matcher(text);
      int start = 0;
      int count = 0;
      do {
        if (++count > MAX_TAGS || !tag.region(start, text.length()).lookingAt()) {
          throw ProblemException.badRequest(
              "%s must be * or up to %d ETags, such as \"1700000000000000\""
                  .formatted(name, MAX_TAGS));
        }
        String opaque = tag.group(2) != null ? tag.group(2) : tag.group(3);
        if (POSITION.matcher(opaque).matches()) {
          all.add(Long.parseLong(opaque));
          if (tag.group(1) == null) {
            strong.add(all.getLast());
          }
        }
        start = tag.end();
      } while (start < text.length());
      return new Tags(false, strong, all);
    }
  }

  static Preconditions of(Request request) {
    Tags match = tags(request, "If-Match");
    if (match != null && match.strong.isEmpty() && !match.all.isEmpty()) {
      // Reading again would give another weak tag, so the caller must hear why it fails.
      throw new ProblemException(
          ErrorCode.PRECONDITION_FAILED,
          "a weak ETag never satisfies If-Match; Cellar's are strong, so a proxy that compresses"
              + " has added the W/");
    }
    return new Preconditions(match, tags(request, "If-None-Match"));
  }

  /** The condition of an operation in a batch. */
  static Condition condition(Optional<String> ifMatch, boolean ifAbsent) {
    if (ifMatch.isEmpty()) {
      return ifAbsent ? Condition.ABSENT : Condition.NONE;
    }
    if (ifAbsent) {
      throw ProblemException.badRequest("a write cannot demand both a match and an absent cell");
    }
    return new Preconditions(Tags.parse("ifMatch", ifMatch.get()), null).forWrite();
  }

  static String etag(long position) {
    return "\"" + position + "\"";
  }

  /** What a write demands of its cell, for the shard to evaluate. */
  Condition forWrite() {
    if (match == null) {
      return noneMatch == null
          ? Condition.NONE
          : noneMatch.any ? Condition.ABSENT : new Condition(Condition.Kind.NOT_AT, noneMatch.all);
    }
    if (noneMatch != null && noneMatch.any) {
      return new Condition(Condition.Kind.AT, List.of());
    }
    List<Long> excluded = noneMatch == null ? List.of() : noneMatch.all;
    return match.any
        ? new Condition(Condition.Kind.PRESENT, excluded)
        : new Condition(
            Condition.Kind.AT, match.strong.stream().filter(it -> !excluded.contains(it)).toList());
  }

  /** The answer to a read that found a version at this position: the whole one, 304 or 412. */
  Response forRead(long position, Response whole) {
    if (match != null && !match.any && !match.strong.contains(position)) {
      return Response.problem(
          new Problem(ErrorCode.PRECONDITION_FAILED, "the cell has the ETag " + etag(position)),
          null);
    }
    return noneMatch != null && (noneMatch.any || noneMatch.all.contains(position))
        ? whole.notModified()
        : whole;
  }

  private static @Nullable Tags tags(Request request, String name) {
    List<String> lines = request.headerLines(name);
    return lines.isEmpty() ? null : Tags.parse(name, String.join(",", lines));
  }
}
