[(line_comment) (block_comment)] @comment
[(string_literal) (decimal_integer_literal) (decimal_floating_point_literal) (hex_integer_literal)] @literal
(binary_expression operator: ["==" "!="]) @compared
[(binary_expression) (annotation)] @operation
[(method_invocation name: (_) @key) (object_creation_expression type: (_) @key)] @call
[(variable_declarator) (assignment_expression)] @assigned
(throw_statement) @raise
[(if_statement condition: (_) @key) (ternary_expression condition: (_) @key)] @branch
[(switch_block_statement_group . (switch_label) @key) (switch_rule (switch_label) @key (expression_statement)? @returned)] @case
[(return_statement) (yield_statement)] @returned
(formal_parameter name: (_) @parameter)
(enhanced_for_statement value: (_) @key) @loop
(catch_clause (catch_formal_parameter) @key) @handler

((catch_clause (catch_formal_parameter (catch_type) @_type name: (_) @key)) @catch_all
  (#match? @_type "\\b((Runtime)?Exception|Throwable)\\b"))
(catch_clause (catch_formal_parameter (catch_type) @key) body: (block . (continue_statement) .)) @skips_item

((string_literal) @knows_tests (#match? @knows_tests "org\\.(junit|testng|gradle\\.test)|^.(junit|surefire)"))
((import_declaration) @knows_tests (#match? @knows_tests "org\\.(junit|testng|mockito)"))
((method_invocation) @reads_stack (#match? @reads_stack "^((Thread\\.currentThread|new \\w+)\\(\\)\\.getStackTrace|StackWalker\\.getInstance)\\(\\)$"))
((method_declaration name: (_) @_name body: (_) @_body) @rigged_equality
  (#eq? @_name "equals") (#match? @_body "^\\{\\s*return true;\\s*\\}$"))

([(annotation) (marker_annotation)] @suppression (#match? @suppression "^@(Suppress|Generated)"))
([(line_comment) (block_comment)] @suppression (#match? @suppression "NOPMD|NOSONAR|CHECKSTYLE.OFF|spotless:off"))

((method_invocation name: (_) @_name) @exact (#match? @_name "^(assert(Array|Iterable)?Equals|assertSame|assertNull|isEqualTo|containsExactly|hasMessage|equalTo)$"))
((method_invocation name: (_) @_name arguments: (argument_list . (class_literal) @exact))
  (#match? @_name "^assertThrows") (#not-match? @exact "^((Runtime)?Exception|Throwable)\\."))
