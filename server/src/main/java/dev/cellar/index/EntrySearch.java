package dev.cellar.index;

import dev.cellar.model.CellKey;
import dev.cellar.model.CellVersion;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link PageFiller} looks for.
 *
 * @param covered whether what an entry keeps of its cell will do
 * @param place gives the entry at which a live cell is a hit, or null if it is none
 */
record EntrySearch(
    IndexDescriptor index,
    boolean covered,
    boolean descending,
    Function<CellVersion, @Nullable CellKey> place) {}
