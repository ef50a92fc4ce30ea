package dev.cellar.client.internal.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.cellar.client.ApiRequest;
import dev.cellar.client.Page;
import dev.cellar.client.internal.AttemptFailure;
import dev.cellar.client.internal.Futures;
import dev.cellar.client.internal.Reply;
import dev.cellar.client.internal.ReplyParser;
import dev.cellar.client.internal.engine.NodeSelector.Target;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.DateTimeException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A list that comes in pages. Its requests must change nothing, as one may be made in vain. */
public final class PagedCall<T> {
  /** Reads a page, and tells {@code onNext} of the following one as early as it can. */
  public interface PageReader<T> {
    Page<T> read(ReplyParser parser, Consumer<String> onNext) throws IOException;
  }

  /**
   * Node and caller take turns to be the slower over such pages, so a spare one keeps both busy.
   */
  private static final int LARGE_PAGE_BYTES = 256 << 10;

  /** A page that was asked for before the caller needed it. */
  private record Ahead(String after, CompletableFuture<byte[]> body) {}

  private final Engine engine;
  private final Target target;
  private final Function<@Nullable String, ApiRequest> request;
  private final PageReader<T> reader;

  /** {@code request} is given the previous page's {@code next}, or null for the first page. */
  public PagedCall(
      Engine engine, Function<@Nullable String, ApiRequest> request, PageReader<T> reader) {
    this(engine, Target.ANY, request, reader);
  }

  public PagedCall(
      Engine engine,
      Target target,
      Function<@Nullable String, ApiRequest> request,
      PageReader<T> reader) {
    this.engine = engine;
    this.target = target;
    this.request = request;
    this.reader = reader;
  }

  public Page<T> page(@Nullable String after) {
    return parse(Futures.await(fetch(CallMode.WAITS, after), false), next -> {});
  }

  public CompletableFuture<Page<T>> pageAsync(@Nullable String after) {
    return engine.async(0, () -> fetch(CallMode.GOES_ON, after), body -> parse(body, next -> {}));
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
        byte[] body =
            Futures.await(begun == null ? fetch(CallMode.WAITS, after) : begun.body, false);
        Optional<Ahead> following = begun == null ? Optional.empty() : second.join();
        return parse(
            body,
            next -> {
              if (after != null) {
                ahead = following.filter(it -> it.after.equals(next)).orElseGet(() -> begin(next));
                String traceparent = engine.traceparent(); // The next is begun on another thread.
                second =
                    ahead
                        .body
                        .thenApply(page -> beginNext(page, traceparent))
                        .exceptionally(e -> Optional.empty());
              }
            });
      }
    };
  }

  private Ahead begin(String after) {
    return new Ahead(after, fetch(CallMode.GOES_ON, after));
  }

  /** Asks for the page after a large one that begins with its cursor. */
  private Optional<Ahead> beginNext(byte[] page, @Nullable String traceparent) {
    return page.length < LARGE_PAGE_BYTES
        ? Optional.empty()
        : ReplyParser.read(
                page,
                parser ->
                    Optional.ofNullable(
                        "next".equals(parser.nextField()) ? parser.textOrNull() : null))
            .map(after ->
                new Ahead(
                    after,
                    engine.request(
                        CallMode.GOES_ON,
                        target,
                        request.apply(after).header("traceparent", traceparent),
                        Reply::body)));
  }

  private CompletableFuture<byte[]> fetch(CallMode mode, @Nullable String after) {
    return engine.request(mode, target, request.apply(after), Reply::body);
  }

  private Page<T> parse(byte[] body, Consumer<String> onNext) {
    try {
      return ReplyParser.read(body, parser -> reader.read(parser, onNext));
    } catch (UncheckedIOException | DateTimeException e) {
      throw AttemptFailure.behind(e).toException(false);
    }
  }
}
