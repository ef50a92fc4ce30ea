package dev.cellar.bench;

/** The positional arguments of the smaller benchmarks. */
final class Arguments {
  private Arguments() {}

  static int number(String[] args, int index, int otherwise) {
    return args.length > index ? Integer.parseInt(args[index]) : otherwise;
  }
}
