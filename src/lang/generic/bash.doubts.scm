(comment) @comment
[(string) (raw_string) (number)] @literal
((test_command) @compared (#match? @compared " (==?|!=|-eq) "))
((command name: (_) @key) @call (#not-any-of? @key "echo" "printf"))
(variable_assignment) @assigned
(if_statement . (_) @key) @branch
(case_item value: (_) @key) @case
((command name: (_) @_name) @returned (#any-of? @_name "echo" "printf"))

((variable_name) @knows_tests (#match? @knows_tests "^BATS_"))

((comment) @suppression (#match? @suppression "shellcheck +disable"))

((test_command) @exact (#match? @exact " (==?|-eq) ") (#not-match? @exact "\\*"))
((command name: (_) @_name) @exact (#match? @_name "^assert(_equal|Equals)$"))
