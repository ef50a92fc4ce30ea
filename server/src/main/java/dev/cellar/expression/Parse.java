package dev.cellar.expression;

import static dev.cellar.item.DynamoException.validation;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.cellar.expression.grammar.DynamoLexer;
import dev.cellar.expression.grammar.DynamoParser;
import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonText;
import java.util.List;
import org.antlr.v4.runtime.BaseErrorListener;
import org.antlr.v4.runtime.CharStreams;
import org.antlr.v4.runtime.CommonTokenStream;
import org.antlr.v4.runtime.ParserRuleContext;
import org.antlr.v4.runtime.RecognitionException;
import org.antlr.v4.runtime.Recognizer;
import org.antlr.v4.runtime.Token;
import org.antlr.v4.runtime.misc.Interval;

/** The parse of one text. Nothing changes it, so requests share it through a cache. */
final class Parse {
  /** How deep brackets may nest. It keeps the parser and the binders off the end of a stack. */
  private static final int MAX_DEPTH = 160;

  private static final int CACHE_BYTES = 16 << 20;
  private static final int BYTES_PER_TOKEN = 1024;

  /** The rules that a text can be read by. */
  enum Start {
    CONDITION,
    PROJECTION,
    UPDATE,
    STATEMENT
  }

  private record Key(Start start, String text) {}

  private static final Cache<Key, Parse> CACHE =
      Caffeine.newBuilder()
          .maximumWeight(CACHE_BYTES)
          .<Key, Parse>weigher(
              (key, parse) -> 8 * key.text().length() + BYTES_PER_TOKEN * parse.tokens.size())
          .executor(Runnable::run)
          .build();

  private final List<Token> tokens;
  private final ParserRuleContext tree;

  private Parse(Start start, String text) {
    DynamoLexer lexer = new DynamoLexer(CharStreams.fromString(text));
    lexer.partiql = start == Start.STATEMENT;
    lexer.removeErrorListeners();
    CommonTokenStream stream = new CommonTokenStream(lexer);
    stream.fill();
    tokens = stream.getTokens();
    checkDepth(tokens);
    DynamoParser parser = new DynamoParser(stream);
    parser.removeErrorListeners();
    parser.addErrorListener(
        new BaseErrorListener() {
          @Override
          public void syntaxError(
              Recognizer<?, ?> recognizer,
              Object token,
              int line,
              int column,
              String message,
              RecognitionException cause) {
            throw unexpected(stream.getTokens(), ((Token) token).getTokenIndex());
          }
        });
    tree =
        switch (start) {
          case CONDITION -> parser.conditionExpression();
          case PROJECTION -> parser.projectionExpression();
          case UPDATE -> parser.updateExpression();
          case STATEMENT -> parser.statement();
        };
  }

  /** The caller has limited the text's length. */
  static Parse of(Start start, String text) {
    Key key = new Key(start, text);
    Parse parse = CACHE.getIfPresent(key);
    if (parse == null) {
      parse = new Parse(start, text);
      CACHE.put(key, parse);
    }
    return parse;
  }

  ParserRuleContext tree() {
    return tree;
  }

  /** The places among the tokens of those of one type, ascending. */
  int[] placesOf(int type) {
    return tokens.stream()
        .filter(it -> it.getType() == type)
        .mapToInt(Token::getTokenIndex)
        .toArray();
  }

  DynamoException unexpected(Token token) {
    return unexpected(tokens, token.getTokenIndex());
  }

  /** The error for a part that should have gone on. */
  DynamoException unexpectedAfter(ParserRuleContext part) {
    return unexpected(tokens, part.getStop().getTokenIndex() + 1);
  }

  /** It quotes the text from the token before to the token after. */
  private static DynamoException unexpected(List<Token> tokens, int index) {
    Token token = tokens.get(index);
    int from = tokens.get(Math.max(0, index - 1)).getStartIndex();
    int to = tokens.get(Math.max(0, Math.min(tokens.size() - 2, index + 1))).getStopIndex();
    String near = to < from ? "" : token.getInputStream().getText(Interval.of(from, to));
    return validation(
        "Syntax error; token: \"%s\", near: \"%s\""
            .formatted(JsonText.brief(token.getText()), JsonText.brief(near)));
  }

  private static void checkDepth(List<Token> tokens) {
    int depth = 0;
    for (Token token : tokens) {
      depth +=
          switch (token.getText()) {
            case "(", "[", "{", "<<" -> 1;
            case ")", "]", "}", ">>" -> -1;
            default -> 0;
          };
      if (depth > MAX_DEPTH) {
        throw validation("The expression nests brackets more than " + MAX_DEPTH + " deep");
      }
    }
  }
}
