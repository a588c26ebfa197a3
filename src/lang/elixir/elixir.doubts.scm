(comment) @comment
((unary_operator operand: (call target: (identifier) @_name)) @comment (#any-of? @_name "doc" "moduledoc"))
[(string) (integer) (float)] @literal
(binary_operator operator: ["==" "===" "!=" "in"]) @compared
(binary_operator operator: ["+" "-" "*" "/" "<" "<=" ">" ">=" "<>"]) @operation
((call target: (_) @key) @call (#not-any-of? @key "def" "defp" "defmodule" "if" "case" "cond" "try"))
(binary_operator left: (_) @key operator: "=>") @entry
(binary_operator operator: "=") @assigned
((call target: (identifier) @_name) @raise (#any-of? @_name "raise" "reraise"))
((call target: (identifier) @_name (arguments . (_) @key)) @branch (#eq? @_name "if"))
(stab_clause left: (_) @key) @case
[(do_block (_) @returned .) (body (_) @returned .)]
((pair key: (_) @_key value: (_) @returned) (#match? @_key "^do:"))

(rescue_block (stab_clause left: (arguments . (identifier) @key .)) @catch_all)

((binary_operator) @knows_tests (#match? @knows_tests "^Mix\\.env(\\(\\))? [=!]= :test$"))

((comment) @suppression (#match? @suppression "credo:disable|coveralls-ignore"))

((call target: (identifier) @_name (arguments . (binary_operator operator: ["==" "===" "="]) @exact)) (#eq? @_name "assert"))
((call target: (identifier) @_name (arguments . (alias) @exact)) (#eq? @_name "assert_raise"))
