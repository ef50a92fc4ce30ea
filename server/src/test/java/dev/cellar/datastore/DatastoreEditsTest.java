package dev.cellar.datastore;

import static org.assertj.core.api.Assertions.assertThat;

import dev.cellar.catalog.Catalog;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.Move;
import dev.cellar.simulation.Script;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class DatastoreEditsTest {
  @Test
  void aChangeIsNotSettledUntilTheTargetOfALaterMoveHasHeardOfIt() {
    Script.run(script -> {
      DatastoreDescriptor old = Script.datastore(script.router());
      DatastoreDescriptor altered = old.altered(old.settings(), Map.of());
      var edit = script.router().directory().catalog().edit().put(altered);
      long partition = old.partitions().getFirst().id();
      Catalog moving =
          edit.put(new Move(edit.newId(), old.id(), partition, "s1", "s3", Move.Phase.COPYING))
              .done();

      assertThat(DatastoreEdits.settle(moving, altered, Set.of("s1", "s2")).datastore(old.id()))
          .contains(altered);
      assertThat(
              DatastoreEdits.settle(moving, altered, Set.of("s1", "s2", "s3")).datastore(old.id()))
          .contains(altered.withState(DatastoreDescriptor.State.READY));
    });
  }
}
