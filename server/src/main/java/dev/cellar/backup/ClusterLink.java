package dev.cellar.backup;

/** A way to a cluster. It may be used by several threads. */
public interface ClusterLink {
  <R> R send(BackupCall<R> call);
}
