(comment) @comment
[(string) (encapsed_string) (integer) (float)] @literal
(binary_expression operator: ["==" "===" "!=" "!=="]) @compared
[(binary_expression) (subscript_expression)] @operation
[(function_call_expression function: (_) @key) (member_call_expression name: (_) @key) (scoped_call_expression name: (_) @key)] @call
(array_element_initializer . (_) @key "=>") @entry
(assignment_expression) @assigned
(throw_expression) @raise
[(if_statement condition: (_) @key) (conditional_expression condition: (_) @key)] @branch
[(case_statement value: (_) @key) (match_conditional_expression conditional_expressions: (_) @key return_expression: (_) @returned)] @case
(return_statement) @returned
(simple_parameter name: (_) @parameter)
(foreach_statement . (_) @key) @loop
(catch_clause) @handler

((catch_clause type: (_) @_type name: (variable_name (name) @key)?) @catch_all (#match? @_type "^\\\\?(Exception|Throwable)$"))

([(string) (encapsed_string)] @knows_tests (#match? @knows_tests "(?i)^.\\\\*phpunit"))
((function_call_expression function: (_) @reads_stack) (#match? @reads_stack "debug_backtrace$"))
((method_declaration name: (_) @_name body: (_) @_body) @rigged_equality
  (#eq? @_name "equals") (#match? @_body "^\\{\\s*return true;\\s*\\}$"))

((comment) @suppression (#match? @suppression "@phpstan-ignore|@psalm-suppress|phpcs:(ignore|disable)|@codeCoverageIgnore"))

([(member_call_expression name: (_) @_name) (scoped_call_expression name: (_) @_name)] @exact
  (#match? @_name "^(assert(Same|Equals|Null)|expectException(Message)?|toBe|toEqual)$"))
