package dev.cellar.backup;

/** A way to a cluster. It may be used by several threads. */
public interface Link {
  <R> R send(Call<R> call);
}
