package dev.cellar.node;

import dev.cellar.api.ErrorCode;
import dev.cellar.error.Problem;
import dev.cellar.model.CellKey;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.Outcome;
import dev.cellar.model.ReadConsistency;
import dev.cellar.model.RequestId;
import dev.cellar.rpc.Message;
import dev.cellar.rpc.WireCodec;
import dev.cellar.shard.cells.CellOps;
import dev.cellar.util.Bytes;
import java.lang.reflect.Type;
import java.util.Date;
import java.util.List;

/**
 * Does early what is slow only the first time, and what a node would first do during a change of
 * leader, while writes wait.
 */
final class HandOverWarmUp {
  private HandOverWarmUp() {}

  @SuppressWarnings("JavaUtilDate") // It is the class that Ratis uses.
  static void run() {
    // Ratis dates the file with its vote, which loads the names of all time zones.
    var _ = new Date().toString();
    // Jackson takes a tenth of a second to build the codecs of a forwarded write.
    Bytes any = Bytes.utf8("0");
    RequestId id = new RequestId("0", RequestId.Lifetime.RETRY);
    CellOp put =
        new CellOp(CellOp.Kind.PUT, new CellKey(any, any, any), any, Condition.NONE, 0, 0, id);
    roundTrip(new CellOps(0, List.of(put), false, ReadConsistency.STRONG, 0, 0), CellOps.class);
    roundTrip(
        List.of(new Outcome.Written(1, 1, false)),
        WireCodec.typeArgument(CellOps.class, Message.class));
    roundTrip(new Problem(ErrorCode.NOT_LEADER, ""), Problem.class);
  }

  private static void roundTrip(Object value, Type type) {
    var _ = WireCodec.decode(WireCodec.encode(value, type), type);
  }
}
