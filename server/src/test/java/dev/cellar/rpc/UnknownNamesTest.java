package dev.cellar.rpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonTypeName;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.ClusterDirectory;
import dev.cellar.error.ProblemException;
import dev.cellar.format1.Format1;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.shard.state.BatchCodec;
import dev.cellar.shard.state.Effect;
import dev.cellar.shard.state.EffectBatch;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a later version adds is refused wherever it arrives, and never dropped. */
class UnknownNamesTest {
  @JsonTypeName("Ask")
  record Ask(ReadConsistency consistency, Outcome outcome) implements Message<Answer> {}

  record Answer(long version) {}

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"unless": 1, "consistency": "STRONG"}             | field 'unless'
          {"consistency": "STRONG", "unless": 1}             | field 'unless'
          {"consistency": "BOUNDED"}                         | value 'BOUNDED'
          {"outcome": {"@type": "Merged"}}                   | type 'Merged'
          {"outcome": {"@type": "Written", "merged": false}} | field 'merged'
          """)
  void aRequestIsRefusedAsNotCarriedOut(String json, String unknown) throws IOException {
    List<Ask> carriedOut = new ArrayList<>();
    Rpc rpc = answering(Bytes.EMPTY);
    rpc.serve(Ask.class, (_, ask) -> new Answer(carriedOut.add(ask) ? 1 : 0));
    Bytes request = WireCodec.encode(new ObjectMapper().readTree(json));

    assertThatThrownBy(() -> rpc.receive("Ask", "", request))
        .hasMessageContaining(unknown)
        .isInstanceOfSatisfying(
            ProblemException.class, e -> assertThat(e.code()).isEqualTo(ErrorCode.REFUSED));
    assertThat(carriedOut).isEmpty();
  }

  @Test
  void aReplyLeavesTheOutcomeUnknown() {
    Rpc rpc = answering(WireCodec.encode(Map.of("version", 1, "merged", true), Map.class));
    Ask ask = new Ask(ReadConsistency.STRONG, new Outcome.Written(1, 1, false));

    assertThatThrownBy(() -> rpc.call("b:1", "", ask, Deadline.inMillis(60_000)))
        .hasMessageContaining("field 'merged'")
        .isInstanceOfSatisfying(
            ProblemException.class, e -> assertThat(e.problem().doubtful()).isTrue());
  }

  @Test
  void aMessageWithNoFieldsTakesNone() {
    Bytes request = WireCodec.encode(Map.of("since", 1), Map.class);
    assertThatThrownBy(() -> WireCodec.decode(request, ClusterDirectory.FetchCatalog.class))
        .isInstanceOf(UnknownNameException.class);
  }

  @Test
  void aCatalogIsNotReadInPart() {
    JsonNode catalog = Format1.tree(WireCodec.encode(Catalog.founded("c", "a:1", "", "")));
    ((ObjectNode) catalog.at("/nodes/n1")).put("weight", 2);

    assertThatThrownBy(() -> WireCodec.decode(WireCodec.encode(catalog), Catalog.class))
        .isInstanceOf(UnknownNameException.class)
        .hasMessageContaining("field 'weight'");
  }

  @ParameterizedTest
  @CsvSource({"Drop, Drip, type 'Drip'", "datastore, datastorm, field 'datastorm'"})
  void aLogEntryIsNotReadInPart(String known, String later, String unknown) {
    EffectBatch.Id id = new EffectBatch.Id(1, 1);
    byte[] entry =
        BatchCodec.encode(new EffectBatch(id, id, 1, List.of(new Effect.Drop(7)))).array();
    String changed = new String(entry, StandardCharsets.ISO_8859_1).replace(known, later);

    assertThatThrownBy(
            () -> BatchCodec.decode(ByteBuffer.wrap(changed.getBytes(StandardCharsets.ISO_8859_1))))
        .isInstanceOf(UnknownNameException.class)
        .hasMessageContaining(unknown);
  }

  private static Rpc answering(Bytes reply) {
    return new Rpc("a:1", (_, _, _, _, _) -> CompletableFuture.completedFuture(reply));
  }
}
