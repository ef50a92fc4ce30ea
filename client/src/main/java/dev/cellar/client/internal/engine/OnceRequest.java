package dev.cellar.client.internal.engine;

import dev.cellar.client.internal.RequestWriter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@code once} of a transaction.
 *
 * @param datastore null if {@code group} is a queue
 */
public record OnceRequest(
    @Nullable String datastore, String group, String change, List<Step> steps, boolean probe) {
  /** One effect of the change. {@code write} is its number among the writes to its cell. */
  public record Step(String name, @Nullable Integer write, String memo) {}

  /** Says that an earlier delivery has taken the step at that index, and left that memo. */
  public record Earlier(int step, String memo) {}

  public OnceRequest asProbe() {
    return new OnceRequest(datastore, group, change, steps, true);
  }

  void writeTo(RequestWriter out) {
    out.name("once").open('{').field("datastore", datastore);
    out.field(datastore == null ? "queue" : "group", group).field("change", change);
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
