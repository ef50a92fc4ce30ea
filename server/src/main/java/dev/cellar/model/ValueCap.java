package dev.cellar.model;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.json.FieldExtractor;
import dev.cellar.json.FieldPath;
import dev.cellar.json.JsonSlice;
import dev.cellar.json.WorkLimit;
import dev.cellar.util.Bytes;
import java.util.List;
import java.util.Optional;

/** The most values that a body may have in the first field of an index. */
public record ValueCap(String index, String field, int most) {
  public Optional<Problem> refusal(Bytes body, WorkLimit work) {
    // Each value takes a character and a comma.
    if (body.length() <= 2 * most) {
      return Optional.empty();
    }
    long[] values = {0};
    new FieldExtractor(List.of(FieldPath.verbatim(field)))
        .extract(JsonSlice.of(body), work, (_, found, _) -> found.flatten(_ -> values[0]++));
    return values[0] <= most
        ? Optional.empty()
        : Optional.of(
            new Problem(
                ErrorCode.TOO_LARGE,
                "'%s' has more than %d values, the most that the index '%s' takes from one cell"
                    .formatted(field, most, index)));
  }
}
