package dev.cellar.unique;

import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.model.CellOp;
import dev.cellar.model.Condition;
import dev.cellar.model.UniqueRule;
import dev.cellar.util.Bytes;
import java.util.List;

/** One value of a unique index. */
record UniqueValue(DatastoreDescriptor base, UniqueRule rule, Bytes digest) {

  /** The write that makes its claim name these holders. */
  CellOp claim(List<Claim.Holder> holders, Condition condition) {
    Claim claim = new Claim(base.id(), rule.name(), rule.salt().hex(), holders);
    return CellOp.put(Claim.key(digest), claim.body(), condition);
  }
}
