package dev.cellar.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.cellar.client.CellarClient;
import java.net.ConnectException;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;

class CellarExtensionTest {
  @Nested
  @ExtendWith(CellarExtension.class)
  class ForEachTest {
    private static final List<URI> USED = new ArrayList<>();

    @BeforeEach
    void createsADatastore(CellarClient client) {
      assertThat(client.listDatastores()).isEmpty();
      client.createDatastore("trips");
    }

    @RepeatedTest(2)
    void sharesANewNodeWithItsSetUp(TemporaryCellar cellar) {
      assertThat(cellar.client().listDatastores()).hasSize(1);
      USED.add(URI.create(cellar.url()));
    }

    @AfterAll
    static void theLastNodeStops() {
      URI url = USED.get(USED.size() - 1);
      await()
          .atMost(Duration.ofMinutes(1))
          .untilAsserted(() ->
              assertThatThrownBy(() -> new Socket(url.getHost(), url.getPort()).close())
                  .isInstanceOf(ConnectException.class));
    }
  }

  @Nested
  class ForAClass {
    @RegisterExtension static final CellarExtension CELLAR = CellarExtension.perClass();

    @BeforeAll
    static void createsADatastore(CellarClient client) {
      client.createDatastore("trips");
    }

    @RepeatedTest(2)
    void sharesTheNode(TemporaryCellar cellar) {
      assertThat(cellar.url()).isEqualTo(CELLAR.url());
      assertThat(CELLAR.client().listDatastores()).hasSize(1);
    }

    @Nested
    class Within {
      @Test
      void sharesItToo(CellarClient client) {
        assertThat(client.listDatastores()).hasSize(1);
      }
    }

    @AfterAll
    static void theNodeOutlastsTheNestedClass() {
      assertThat(CELLAR.client().listDatastores()).hasSize(1);
    }
  }

  @Test
  void anExtensionThatIsNotRegisteredSaysSo() {
    assertThatThrownBy(CellarExtension.perTest()::url).hasMessageContaining("@RegisterExtension");
  }
}
