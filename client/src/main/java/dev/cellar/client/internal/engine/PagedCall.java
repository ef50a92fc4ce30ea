package dev.cellar.client.internal.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.cellar.api.PackedPages;
import dev.cellar.client.ApiRequest;
import dev.cellar.client.Page;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.Reply;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A list that comes in pages. Its requests must change nothing, as one may be made in vain. */
public final class PagedCall<T> {
  /**
   * Node and caller take turns to be the slower over such pages, so a spare one keeps both busy.
   */
  private static final int LARGE_PAGE_BYTES = 256 << 10;

  /** A page that was asked for before the caller needed it. */
  private record Ahead(String after, CompletableFuture<Reply> reply) {}

  private final Engine engine;
  private final Target target;
  private final Function<@Nullable String, ApiRequest> request;
  private final Function<Reply, Page<T>> reader;

  /** {@code request} is given the previous page's {@code next}, or null for the first page. */
  public PagedCall(
      Engine engine,
      Target target,
      Function<@Nullable String, ApiRequest> request,
      Function<Reply, Page<T>> reader) {
    this.engine = engine;
    this.target = target;
    this.request = request;
    this.reader = reader;
  }

  /** The same request, asking for the packed form of its page. */
  public static ApiRequest packed(ApiRequest request) {
    return request.header("Accept", PackedPages.TYPE + ", application/json;q=0.5, */*;q=0.1");
  }

  public Page<T> page(@Nullable String after) {
    return parse(Futures.await(fetch(CallMode.WAITS, after, null), false));
  }

  public CompletableFuture<Page<T>> pageAsync(@Nullable String after) {
    return engine.async(0, () -> fetch(CallMode.GOES_ON, after, null), this::parse);
  }

  /**
   * Fetches the pages of one pass through the list, keeping one or two ahead of the caller. That
   * begins with the second page, since many callers want only the first. If the caller stops, the
   * requests under way end by themselves and their pages are garbage.
   */
  public Function<@Nullable String, Page<T>> readingAhead() {
    return new Function<>() {
      private @Nullable Ahead ahead;
      private CompletableFuture<Optional<Ahead>> second = completedFuture(Optional.empty());

      @Override
      public Page<T> apply(@Nullable String after) {
        Ahead begun = ahead != null && ahead.after.equals(after) ? ahead : null;
        ahead = null;
        Reply reply =
            Futures.await(begun == null ? fetch(CallMode.WAITS, after, null) : begun.reply, false);
        Optional<Ahead> following = begun == null ? Optional.empty() : second.join();
        Page<T> page = parse(reply);
        String next = page.next();
        if (after != null && next != null) {
          String traceparent = engine.traceparent(); // The second is begun on another thread.
          ahead =
              following
                  .filter(it -> it.after.equals(next))
                  .orElseGet(() -> begin(next, traceparent));
          second =
              ahead
                  .reply
                  .thenApply(it -> afterLarge(it).map(cursor -> begin(cursor, traceparent)))
                  .exceptionally(e -> Optional.empty());
        }
        return page;
      }
    };
  }

  private static Optional<String> afterLarge(Reply page) {
    return page.content().length < LARGE_PAGE_BYTES ? Optional.empty() : page.next();
  }

  private Ahead begin(String after, @Nullable String traceparent) {
    return new Ahead(after, fetch(CallMode.GOES_ON, after, traceparent));
  }

  private CompletableFuture<Reply> fetch(
      CallMode mode, @Nullable String after, @Nullable String traceparent) {
    ApiRequest asked = packed(request.apply(after)).header("traceparent", traceparent);
    return engine.request(mode, target, asked, Reply::successful);
  }

  private Page<T> parse(Reply reply) {
    try {
      return reader.apply(reply);
    } catch (UncheckedIOException | DateTimeException e) {
      throw AttemptFailure.behind(e).toException(false);
    }
  }
}
