# shellcheck shell=bash
# Starts the JVM, for a checkout's ./cellar and the archive's bin/cellar. Source it after find_jdk.

# The JVM decodes arguments and file names by the locale. Under POSIX, or a locale that is not
# installed (`locale` then complains), every letter beyond ASCII would be lost.
case $(locale charmap 2>&1) in
  ANSI* | US-ASCII | *' '*) export LC_ALL=C.UTF-8 ;;
esac

java=("$JAVA_HOME/bin/java" --sun-misc-unsafe-memory-access=allow --enable-native-access=ALL-UNNAMED
  -XX:+ExitOnOutOfMemoryError -Xlog:disable "-Xlog:all=warning,cds*=off,aot*=off:stderr"
  -XX:+DisplayVMOutputToStderr)

# A node's hot code is wide and flat, so deep inlining buys little and takes minutes to compile.
# Code waits for that compiler without profiling, and CompilerPriority finds its threads at start.
node_flags=(-XX:MaxInlineLevel=6 -XX:FreqInlineSize=80 -XX:InlineSmallCode=800
  -XX:Tier3DelayOn=0 -XX:Tier3DelayOff=0 -XX:Tier2InvokeNotifyFreqLog=14
  -XX:-UseDynamicNumberOfCompilerThreads)
# Much of that code runs once for a whole batch, so at the usual counts of calls it would be
# interpreted for seconds and profiled for a minute. The quick compiler inlines less, to keep up.
node_flags+=(-XX:Tier0InvokeNotifyFreqLog=5 -XX:Tier3InvocationThreshold=60
  -XX:Tier3MinInvocationThreshold=30 -XX:Tier3CompileThreshold=1000 -XX:Tier3LoadFeedback=100
  -XX:Tier3InvokeNotifyFreqLog=8 -XX:Tier4InvocationThreshold=1000
  -XX:Tier4MinInvocationThreshold=200 -XX:Tier4CompileThreshold=3000
  -XX:C1MaxInlineSize=10 -XX:C1MaxInlineLevel=4)
# The cache fills a third of the heap and turns over steadily. Left alone, the collector shrinks the
# heap at start, is slow to grow it, marks it without pause, and runs out of room to copy into.
node_flags+=(-XX:MaxTenuringThreshold=1 -XX:G1HeapRegionSize=4m -XX:MaxHeapFreeRatio=100
  -XX:-G1UseAdaptiveIHOP -XX:InitiatingHeapOccupancyPercent=65 -XX:G1ReservePercent=20
  -XX:GCTimeRatio=49)
# Writes live for a moment while they wait for the database. With room to, they die young.
node_flags+=(-XX:SurvivorRatio=2 -XX:TargetSurvivorRatio=100)
# Vert.x and Netty would otherwise time every task, and trace some buffers, for nobody to read.
node_flags+=(-Dvertx.disableContextTimings=true -Dvertx.disableMetrics=true
  -Dio.netty.leakDetection.level=disabled)
if grep -qs '\[madvise]' /sys/kernel/mm/transparent_hugepage/enabled; then
  node_flags+=(-XX:+UseTransparentHugePages)
fi

# A bulk transfer is over in seconds, and compiling all its warm code would take a third of its time.
# The optimising compiler gets only the hottest, which includes the ciphers and checksums.
bulk_flags=(-XX:MaxInlineLevel=6 -XX:FreqInlineSize=80 -XX:InlineSmallCode=800
  -XX:Tier4InvocationThreshold=50000 -XX:Tier4MinInvocationThreshold=6000
  -XX:Tier4CompileThreshold=150000 -XX:Tier4BackEdgeThreshold=400000)

# Records the classes that common commands load. That only makes starts quicker, so it may fail.
rehearse() { # JAR CLASS_ARCHIVE
  "${java[@]}" -XX:TieredStopAtLevel=1 -XX:ArchiveClassesAtExit="$2" \
    -cp "$1" dev.cellar.cli.WarmUp </dev/null || true
}

run_cellar() { # JAR CLASS_ARCHIVE ARGUMENT...
  local jar=$1 classes=$2
  shift 2
  local kind=${1:-}
  if [[ $kind == serve && " $* " == *" --temporary "* ]]; then kind=temporary; fi
  # Nodes and bulk transfers need the optimising compiler; other commands end before it would pay.
  case $kind in
    serve) java+=("${node_flags[@]}") ;;
    import | export | backup | restore) java+=("${bulk_flags[@]}") ;;
    *) java+=(-XX:TieredStopAtLevel=1 -XX:-UsePerfData) ;;
  esac
  if [[ -s $classes ]]; then java+=(-XX:SharedArchiveFile="$classes"); fi
  set -f
  # shellcheck disable=SC2086 # CELLAR_JAVA_OPTS is a list of flags.
  exec "${java[@]}" ${CELLAR_JAVA_OPTS:-} -jar "$jar" "$@"
}
