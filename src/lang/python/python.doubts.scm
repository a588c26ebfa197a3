[(comment) (expression_statement . (string) .)] @comment
[(string) (integer) (float)] @literal
(comparison_operator ["==" "!=" "in" "not in" "is"]) @compared
[(comparison_operator) (binary_operator) (subscript subscript: (_) @key)] @operation
(call function: (_) @key) @call
(pair key: (_) @key) @entry
(assignment) @assigned
(raise_statement) @raise
[(if_statement condition: (_) @key) (elif_clause condition: (_) @key) (conditional_expression . (_) . (_) @key)] @branch
(case_clause . (case_pattern) @key) @case
(return_statement) @returned
(parameters (_) @parameter)
(for_statement right: (_) @key) @loop
((call function: (_) @_callee arguments: (generator_expression (for_in_clause right: (_) @key))) @loop (#eq? @_callee "all"))
(except_clause) @handler
(except_clause . [(identifier) (attribute) (tuple)] @key) @handler

((except_clause) @catch_all (#match? @catch_all "^except\\s*(:|[^:]*\\b(Base)?Exception\\b)"))
((except_clause (as_pattern alias: (_) @key) @_caught) @catch_all (#match? @_caught "\\b(Base)?Exception\\b"))
((call) @catch_all (#match? @catch_all "^(contextlib\\.)?suppress\\([^)]*\\b(Base)?Exception\\b"))
(except_clause . (_) @key (block . (continue_statement) .)) @skips_item
(for_statement body: (block (try_statement (except_clause . (_) @key (block . (pass_statement) .)) @skips_item) .))
; A method that only raises this is abstract, and so is no placeholder.
((module (function_definition body: (block (raise_statement) @placeholder .))) (#match? @placeholder "NotImplementedError"))
((keyword_argument) @unsafe (#match? @unsafe "^(verify|check_hostname|verify_ssl) *= *False$"))
((attribute) @unsafe (#match? @unsafe "^ssl\\.(CERT_NONE|_create_unverified_context)$"))
((call) @unsafe (#match? @unsafe "^((np|numpy)\\.)?random\\.seed\\(\\d+\\)$|^warnings\\.(simplefilter|filterwarnings)\\(.ignore.[^\"']*$"))

((string) @knows_tests (#match? @knows_tests "^.(PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)|_?pytest|unittest).$"))
([(import_statement) (import_from_statement)] @knows_tests (#match? @knows_tests "^(import|from) (_?pytest|unittest|tests?)\\b"))
((attribute) @reads_stack (#match? @reads_stack "^(sys\\._getframe|inspect\\.(stack|currentframe|getouterframes)|traceback\\.(extract|format|walk)_stack)$"))
((function_definition name: (_) @_name body: (_) @_body) @rigged_equality
  (#eq? @_name "__eq__") (#match? @_body "^return (True|\\w+ (in|==) [(\\[{]?[\"'0-9].*)$"))
((assignment) @rigged_equality (#match? @rigged_equality "^([\\w.]*__eq__ = lambda[^:]*: True|[\\w.]*TestCase\\.assert\\w+ =)"))
((class_definition superclasses: (_) @_bases body: (block (function_definition name: (_) @_name) @own_equality))
  (#match? @_bases "\\b(int|float|str|bytes|list|tuple|dict|set|frozenset|Decimal)\\b") (#eq? @_name "__eq__"))

((comment) @suppression
  (#match? @suppression "(?i)\\b(noqa|nosec|type: *ignore|(pyright|ty|pyrefly): *ignore|mypy: *(ignore|disable|allow)|pylint: *(disable|skip)|pragma: *no (cover|branch)|fmt: *(off|skip)|isort: *(off|skip))"))
([(function_definition return_type: (_) @suppression) (typed_parameter . (identifier) type: (_) @suppression)
  (typed_default_parameter type: (_) @suppression) (assignment type: (_) @suppression)]
  (#match? @suppression "^(\\w+\\.)?Any$|\\| *Any$"))
((decorator) @suppression (#match? @suppression "no_type_check"))
((call) @suppression (#match? @suppression "^(typing\\.|t\\.)?cast\\("))

((assert_statement . [
  (comparison_operator ["==" "is"]) @exact
  (boolean_operator (comparison_operator ["==" "is"]) @exact operator: "and")
  (boolean_operator operator: "and" (comparison_operator ["==" "is"]) @exact)
  (parenthesized_expression (comparison_operator ["==" "is"]) @exact)])
  (#not-match? @exact "approx\\(|^(len|type|bool)\\([^=]*\\) == (len|type|bool)\\("))
((call function: (_) @_callee) @exact (#match? @_callee "\\bassert(_\\w*equal|_\\w+_with|(List|Dict|Set|Tuple|Sequence|MultiLine|Count)?Equals?|Is|IsNone|RaisesRegex)$"))
((call function: (_) @_callee arguments: (argument_list . (_) @exact))
  (#match? @_callee "\\b(raises|assertRaises(Regex)?)$") (#not-match? @exact "^(Base)?Exception$"))
((call function: (_) @_callee arguments: (argument_list (keyword_argument) @exact))
  (#match? @_callee "\\b(raises|warns)$") (#match? @exact "^match\\b"))
((call function: (_) @key) @runs_text (#match? @key "^((builtins\\.)?(eval|exec)|os\\.(system|popen)|subprocess\\.get\\w*output)$"))
((keyword_argument) @key @runs_text (#match? @key "^shell *= *True$"))
([(call) (subscript)] @key @runs_text (#match? @key "^(getattr\\(_*builtins|__builtins__\\[)"))
