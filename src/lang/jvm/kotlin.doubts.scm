[(line_comment) (block_comment)] @comment
[(string_literal) (multiline_string_literal) (number_literal) (float_literal)] @literal
[(binary_expression operator: ["==" "!="]) (in_expression)] @compared
[(binary_expression) (annotation) (range_expression)] @operation
(call_expression . (_) @key) @call
((infix_expression . (_) @key . (identifier) @_operator) @entry (#eq? @_operator "to"))
[(property_declaration) (assignment)] @assigned
(throw_expression) @raise
(if_expression condition: (_) @key) @branch
(when_entry condition: (_) @key (_) @returned .) @case
[(return_expression) @returned (function_body "=" (_) @returned)]
(parameter . (identifier) @parameter)
(for_statement (variable_declaration) . (_) @key) @loop
(catch_block) @handler

((catch_block . (identifier) @key (user_type) @_type) @catch_all (#match? @_type "^((Runtime)?Exception|Throwable)$"))
((call_expression) @catch_all (#match? @catch_all "^runCatching\\b(?s:.*)\\.getOr(Null|Default)\\([^()]*\\)$"))
((call_expression) @sleep (#match? @sleep "^delay\\("))
((call_expression) @placeholder (#match? @placeholder "^TODO\\("))

((string_literal) @knows_tests (#match? @knows_tests "org\\.(junit|gradle\\.test)|^.(junit|surefire)"))
((navigation_expression) @reads_stack (#match? @reads_stack "^(Thread\\.currentThread|Throwable|Exception)\\(\\)\\.stackTrace$"))
((function_declaration name: (_) @_name (function_body) @_body) @rigged_equality
  (#eq? @_name "equals") (#match? @_body "^(= true|\\{\\s*return true\\s*\\})$"))

([(annotation) (file_annotation)] @suppression (#match? @suppression "Suppress"))
([(line_comment) (block_comment)] @suppression (#match? @suppression "ktlint-disable"))

((call_expression . (_) @_callee) @exact (#match? @_callee "(^|\\.)(assert(Content|Array)?Equals|assertSame|assertNull|isEqualTo)$"))
((infix_expression . (_) . (identifier) @_operator) @exact (#eq? @_operator "shouldBe"))
((call_expression . (_) @_callee (type_arguments) @exact)
  (#match? @_callee "^(assertThrows|assertFailsWith|shouldThrow)$") (#not-match? @exact "^<(Exception|Throwable)>"))
