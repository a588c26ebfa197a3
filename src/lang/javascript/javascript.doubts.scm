(comment) @comment
[(string) (template_string) (number) (regex)] @literal
(binary_expression operator: ["==" "===" "!=" "!==" "in"]) @compared
[(binary_expression operator: ["+" "-" "*" "/" "%" "<" "<=" ">" ">=" "&" "|" "**"]) (subscript_expression index: (_) @key)] @operation
[(call_expression function: (_) @key) (new_expression constructor: (_) @key)] @call
(pair key: (_) @key) @entry
((new_expression constructor: (_) @_class arguments: (arguments (array (array . (_) @key) @entry))) (#eq? @_class "Map"))
[(variable_declarator) (assignment_expression)] @assigned
(throw_statement) @raise
[(if_statement condition: (_) @key) (ternary_expression condition: (_) @key)] @branch
(switch_case value: (_) @key) @case
[(return_statement) @returned (arrow_function body: (expression) @returned)]
[(formal_parameters (_) @parameter) (arrow_function parameter: (_) @parameter)]
(for_in_statement right: (_) @key) @loop
((call_expression function: (member_expression object: (_) @key property: (_) @_method)) @loop (#any-of? @_method "forEach" "every"))
((for_statement condition: (_) @key) @loop (#match? @key "\\.length\\b"))
(catch_clause) @handler

(catch_clause parameter: (_)? @key) @catch_all
((call_expression function: (member_expression property: (_) @_method) arguments: (arguments (arrow_function) @catch_all))
  (#eq? @_method "catch") (#match? @catch_all "^(async )?(\\(\\)|_)"))
((new_expression) @sleep (#match? @sleep "^new Promise(<void>)?\\(\\s*\\(?\\w+\\)?\\s*=>[\\s{]*setTimeout\\(\\s*\\w+,[^;]*;?[\\s})]*$"))
((await_expression) @sleep (#match? @sleep "^await (setTimeout|delay|[\\w.]+\\.waitForTimeout)\\("))
((call_expression) @sleep (#match? @sleep "^Atomics\\.wait\\("))
((pair) @unsafe (#match? @unsafe "^(rejectUnauthorized|strictSSL): *false$"))
((assignment_expression left: (_) @_target) @unsafe (#match? @_target "NODE_TLS_REJECT_UNAUTHORIZED|^(Math\\.random|Date\\.now)$"))
((call_expression) @catch_all (#match? @catch_all "^process\\.on\\(.(uncaughtException|unhandledRejection).,\\s*\\(\\)"))

([(member_expression) (subscript_expression)] @knows_tests
  (#match? @knows_tests "^[\\w.]*\\benv\\W+(JEST_WORKER_ID|VITEST\\w*|NODE_TEST_CONTEXT|MOCHA_WORKER_ID|npm_lifecycle_event)\\W*$"))
((binary_expression) @knows_tests
  (#match? @knows_tests "^([\\w.]*(NODE_ENV|env\\.MODE) [=!]==? .test.|typeof (global(This)?\\.)?(jest|vi|describe|it|expect) [=!]==? \\S+)$"))
((string) @knows_tests (#match? @knows_tests "^.(node:test|@jest/globals|--test|\\.(test|spec)\\.[jt]s).$"))
((member_expression) @reads_stack (#match? @reads_stack "^(\\(?new Error(\\(\\))?\\)?\\.stack|[\\w.]+\\.caller)$"))
((method_definition name: (_) @_name body: (_) @_body) @rigged_equality
  (#match? @_name "^(equals|asymmetricMatch)$") (#match? @_body "^\\{\\s*return true;?\\s*\\}$"))
((assignment_expression left: (_) @_target) @rigged_equality
  (#match? @_target "^(Object\\.is|(String|Number|Array|Object)\\.prototype\\.(valueOf|toJSON)|(assert|require\\(.(node:)?assert\\S*)\\.\\w*[eE]qual)$"))

((expression_statement) @suppression (#match? @suppression "^void \\w+;?$"))
((comment) @suppression
  (#match? @suppression "@ts-(ignore|expect-error|nocheck)|(es|ox)lint-disable|^/\\* *(eslint|globals?) |(biome|prettier|deno-lint)-ignore|(istanbul|c8|v8) ignore|node:coverage (disable|ignore)"))

((call_expression function: (_) @_callee) @exact
  (#match? @_callee "^(t\\.|chai\\.)?(assert(\\.strict)?|t)\\.(is|same|((deep)?[sS]trict|deep)?[eE]quals?)$|^assert(Strict)?Equals$"))
((call_expression function: (_) @_callee) @exact
  (#match? @_callee "^expect\\b(?s:.*)\\.(toBe(Null|Undefined)?|to(Strict)?Equal|toMatch(Inline)?Snapshot|toHaveBeen\\w*CalledWith|equals?|eql?)$|\\.should\\.[\\w.]*(equal|eql)$")
  (#not-match? @_callee "\\.not\\.") (#not-match? @exact "expect\\.any"))
((call_expression function: (_) @_callee arguments: (arguments . (_) @exact)) (#match? @_callee "\\.(toThrow(Error)?|throw)$"))
((call_expression function: (_) @_callee arguments: (arguments . (_) . (_) @exact)) (#match? @_callee "^(assert|t)\\.(throws|rejects)$"))
((call_expression function: (_) @_callee arguments: (arguments . (binary_expression operator: ["==" "==="]) @exact))
  (#match? @_callee "^(assert(\\.ok)?|t\\.(ok|true))$"))
([(call_expression function: (_) @key) (new_expression constructor: (_) @key)] @runs_text
  (#match? @key "^(\\(0, *eval\\)|((globalThis|window)\\.)?(eval|Function)|(vm\\.)?runIn\\w+Context)$"))
((subscript_expression object: (_) @_all) @key @runs_text (#any-of? @_all "globalThis" "global" "window"))
((member_expression object: (parenthesized_expression [(arrow_function) (function_expression)]) property: (_) @key) @runs_text
  (#eq? @key "constructor"))
