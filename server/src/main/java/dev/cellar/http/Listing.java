package dev.cellar.http;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;
import java.util.function.Function;

/** The page that a request asks for, of a list in order of name. */
public record Listing(String after, int limit) {
  public static Listing of(Request request) {
    return new Listing(request.query("after").orElse(""), request.limit());
  }

  /** {@code {MEMBER:[...],"next"}}. Only the page's own items are described. */
  public <T> Response page(
      String member,
      List<T> sorted,
      Function<T, String> nameOf,
      Function<List<T>, List<ObjectNode>> describe) {
    List<T> rest = sorted.stream().filter(it -> nameOf.apply(it).compareTo(after) > 0).toList();
    ObjectNode page = JsonFields.MAPPER.createObjectNode();
    page.putArray(member).addAll(describe.apply(rest.stream().limit(limit).toList()));
    return Response.json(
        page.put("next", rest.size() > limit ? nameOf.apply(rest.get(limit - 1)) : null));
  }
}
