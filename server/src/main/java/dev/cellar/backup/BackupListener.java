package dev.cellar.backup;

/** Is told how a backup or a restore is getting on, from any thread. */
public interface BackupListener {
  /** A task of so many steps begins, and the one before it is over. */
  void begin(String task, long steps);

  void advance(long steps);

  void note(String remark);
}
