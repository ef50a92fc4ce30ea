package dev.cellar.client.internal.engine;

import dev.cellar.client.internal.RequestWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@code once} of a transaction.
 *
 * @param datastore null if {@code group} is a queue
 * @param begin names a try at making the steps' writes outside a transaction
 * @param cancel names such a try that has written nothing
 */
public record OnceRequest(
    @Nullable String datastore,
    String group,
    String change,
    List<Step> steps,
    boolean probe,
    @Nullable String begin,
    @Nullable String cancel) {
  /** One effect of the change. {@code write} is its number among the writes to its cell. */
  public record Step(String name, @Nullable Integer write, String memo) {}

  /** Says that an earlier delivery has taken the step at that index, and left that memo. */
  public record Earlier(int step, String memo) {}

  public OnceRequest(@Nullable String datastore, String group, String change, List<Step> steps) {
    this(datastore, group, change, steps, false, null, null);
  }

  public OnceRequest asProbe() {
    return new OnceRequest(datastore, group, change, steps, true, null, null);
  }

  public OnceRequest beginning(String name) {
    return new OnceRequest(datastore, group, change, steps, false, name, null);
  }

  public OnceRequest cancelling(String name) {
    return new OnceRequest(datastore, group, change, steps, false, null, name);
  }

  void writeTo(RequestWriter out) {
    out.name("once").open('{').field("datastore", datastore);
    out.field(datastore == null ? "queue" : "group", group).field("change", change);
    out.field("begin", begin).field("cancel", cancel);
    out.flag("probe", probe).name("steps").open('[');
    for (Step step : steps) {
      out.open('{')
          .field("name", step.name)
          .field("write", step.write)
          .field("memo", step.memo)
          .close('}');
    }
    out.close(']').close('}');
  }
}
