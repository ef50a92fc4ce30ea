/*
 * DynamoDB's expressions and its PartiQL. Conditions and operands are both a term, so that the
 * parser never looks far ahead. The binders tell them apart.
 */
grammar Dynamo;

options { caseInsensitive = true; }

@lexer::members {
  /** Whether the text is a statement. Else the keywords from SELECT to NULL are names. */
  public boolean partiql;

  @Override
  public Token emit() {
    if (!partiql && _type >= SELECT && _type <= NULL) {
      _type = NAME;
    }
    return super.emit();
  }
}

conditionExpression : term EOF ;
projectionExpression : paths+=path (',' paths+=path)* EOF ;
updateExpression : sections+=section+ EOF ;

section
  : verb=SET actions+=assignment (',' actions+=assignment)*
  | verb=REMOVE paths+=path (',' paths+=path)*
  | verb=(ADD | DELETE) paths+=path values+=VALUE_REF (',' paths+=path values+=VALUE_REF)*
  ;
assignment : path EQ sum ;

statement : (select | insert | update | delete | EXISTS '(' checked=select ')') ';'? EOF ;
select
  : SELECT ('*' | paths+=path (',' paths+=path)*) FROM source (WHERE term)?
    (ORDER BY orders+=order (',' orders+=order)*)?
  ;
order : path (ASC | DESC)? ;
insert : INSERT INTO source VALUE primary ;
update : UPDATE source sections+=section+ (WHERE term)? returning? ;
delete : DELETE FROM source (WHERE term)? returning? ;
returning : RETURNING extent=NAME age=NAME '*' ;
source : table=name ('.' index=name)? ;

term : parts+=conjunction (OR parts+=conjunction)* ;
conjunction : parts+=predicate (AND parts+=predicate)* ;
predicate
  : nots+=NOT* operands+=sum
    ( operator=(EQ | NE | LT | LE | GT | GE) operands+=sum
    | negated=NOT? operator=BETWEEN operands+=sum AND operands+=sum
    | negated=NOT? operator=IN ('(' operands+=sum (',' operands+=sum)* ')' | list=literal)
    | IS negated=NOT? operator=(MISSING | NULL)
    )?
  ;
sum : left=primary (operator=(PLUS | MINUS) right=primary)? ;
primary
  : '(' group=term ')'
  | function=NAME '(' arguments+=sum (',' arguments+=sum)* ')'
  | target=path
  | reference=VALUE_REF
  | constant=literal
  ;
literal
  : sign=(PLUS | MINUS)? kind=NUMBER
  | kind=(STRING | TRUE | FALSE | NULL | PARAMETER)
  | kind='[' (elements+=literal (',' elements+=literal)*)? ']'
  | kind=OPEN_SET (elements+=literal (',' elements+=literal)*)? '>>'
  | kind=OPEN_MAP
    (keys+=literal ':' elements+=literal (',' keys+=literal ':' elements+=literal)*)? '}'
  ;
path : head=name steps+=step* ;
step : '.' member=name | '[' index=(NUMBER | STRING | PARAMETER) ']' ;
name : NAME | NAME_REF | QUOTED_NAME ;

AND : 'and' ;
OR : 'or' ;
NOT : 'not' ;
BETWEEN : 'between' ;
IN : 'in' ;
SET : 'set' ;
REMOVE : 'remove' ;
ADD : 'add' ;
DELETE : 'delete' ;

SELECT : 'select' ;
INSERT : 'insert' ;
UPDATE : 'update' ;
EXISTS : 'exists' ;
FROM : 'from' ;
INTO : 'into' ;
VALUE : 'value' ;
WHERE : 'where' ;
ORDER : 'order' ;
BY : 'by' ;
ASC : 'asc' ;
DESC : 'desc' ;
RETURNING : 'returning' ;
IS : 'is' ;
MISSING : 'missing' ;
TRUE : 'true' ;
FALSE : 'false' ;
NULL : 'null' ;

EQ : '=' ;
NE : '<>' | '!=' {partiql}? ;
LT : '<' ;
LE : '<=' ;
GT : '>' ;
GE : '>=' ;
PLUS : '+' ;
MINUS : '-' ;
OPEN_SET : '<<' ;
OPEN_MAP : '{' ;
PARAMETER : '?' ;

NAME : [a-z] WORD* | '_' WORD* {partiql}? ;
NAME_REF : '#' WORD+ {!partiql}? ;
VALUE_REF : ':' WORD+ {!partiql}? ;
QUOTED_NAME : '"' (~'"' | '""')* '"' {partiql}? ;
STRING : '\'' (~'\'' | '\'\'')* '\'' {partiql}? ;
NUMBER : [0-9]+ | ([0-9]+ ('.' [0-9]*)? | '.' [0-9]+) ('e' [+-]? [0-9]+)? {partiql}? ;
COMMENT : ('--' ~[\r\n]* | '/*' .*? '*/') {partiql}? -> skip ;
SPACE : [ \t\r\n]+ -> skip ;
UNKNOWN : . ;

fragment WORD : [a-z0-9_] ;
