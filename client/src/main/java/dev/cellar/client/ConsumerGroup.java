package dev.cellar.client;

import dev.cellar.api.ErrorCode;
import java.util.List;
import java.util.Map;

/** A consumer group: any number of consumers that share one place in a datastore's changes. */
public final class ConsumerGroup extends Subscription {
  ConsumerGroup(CellarClient client, String datastore, String name) {
    super(client, List.of("datastores", datastore, "groups", name));
  }

  /** Creates the group. If it exists, it keeps its place; other settings are a conflict. */
  public GroupInfo create(From from, GroupOptions options) {
    return client.call(
        repeatable("PUT", options.with("from", from.text()).settings()), GroupInfo.class);
  }

  /** Moves the group back or forward. Leases end, and dead letters before that place stay. */
  public GroupInfo rewind(From to) {
    return client.call(
        request("POST", "rewind").body(Json.from(Map.of("from", to.text()))), GroupInfo.class);
  }

  /**
   * Like {@link #create}, but a token that may only consume will do if the group exists with these
   * settings.
   */
  public GroupInfo createIfMissing(From from, GroupOptions options) {
    try {
      return create(from, options);
    } catch (AccessDeniedException denied) {
      try {
        GroupInfo existing = describe();
        if (options.areMetBy(existing)) {
          return existing;
        }
      } catch (NotFoundException missing) {
        denied.addSuppressed(missing);
      }
      throw denied;
    }
  }

  /** Creates the group, or takes it as operators have left it, so long as it selects the same. */
  void ensure(String column, From from, GroupOptions options) {
    GroupOptions wanted = options.columns(List.of(column));
    try {
      createIfMissing(from, wanted);
    } catch (ConflictException e) {
      if (!ErrorCode.GROUP_EXISTS.is(e.code()) || !wanted.selectLike(describe())) {
        throw e;
      }
      update(options.changeable());
    }
  }
}
