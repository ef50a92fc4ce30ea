package dev.cellar.client;

import dev.cellar.client.internal.engine.PagedCall;
import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;

/** A list that is fetched as it is iterated, with three pages in memory at most. */
public final class Pages<T> implements Iterable<T> {
  private final Function<@Nullable String, Page<T>> fetch;
  private final Supplier<Function<@Nullable String, Page<T>>> fetchInTurn;

  /** {@code fetch} is given the previous page's {@code next}, or null for the first page. */
  public Pages(Function<@Nullable String, Page<T>> fetch) {
    this.fetch = fetch;
    this.fetchInTurn = () -> fetch;
  }

  Pages(PagedCall<T> listing) {
    this.fetch = listing::page;
    this.fetchInTurn = listing::readingAhead;
  }

  /** Fetches the page that follows {@code after}, or the first one. */
  public Page<T> page(@Nullable String after) {
    return fetch.apply(after);
  }

  public Stream<T> stream() {
    return StreamSupport.stream(spliterator(), false);
  }

  @Override
  public Iterator<T> iterator() {
    return new Iterator<>() {
      private final Function<@Nullable String, Page<T>> pages = fetchInTurn.get();
      private Iterator<T> items = Collections.emptyIterator();
      private @Nullable String after;
      private boolean lastPage;

      @Override
      public boolean hasNext() {
        while (!items.hasNext() && !lastPage) {
          Page<T> page = pages.apply(after);
          items = page.items().iterator();
          after = page.next();
          lastPage = after == null;
        }
        return items.hasNext();
      }

      @Override
      public T next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        return items.next();
      }
    };
  }
}
