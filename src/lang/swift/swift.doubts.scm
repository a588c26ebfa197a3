[(comment) (multiline_comment)] @comment
[(line_string_literal) (multi_line_string_literal) (integer_literal) (real_literal)] @literal
(equality_expression) @compared
[(comparison_expression) (additive_expression) (multiplicative_expression) (range_expression)] @operation
(call_expression . (_) @key) @call
[(property_declaration) (assignment)] @assigned
((control_transfer_statement) @raise (#match? @raise "^throw"))
((call_expression) @raise (#match? @raise "^(fatalError|preconditionFailure)\\("))
[(if_statement . (_) @key) (ternary_expression condition: (_) @key)] @branch
(switch_entry . (switch_pattern) @key) @case
((control_transfer_statement) @returned (#match? @returned "^return"))
(function_body (statements . (_) @returned .))
(parameter name: (simple_identifier) @parameter)
(for_statement collection: (_) @key) @loop
(catch_block) @handler

((catch_block) @catch_all (#match? @catch_all "^catch\\s*\\{") (#not-match? @catch_all "[(:=] ?error\\)|= error\\b"))

((line_string_literal) @knows_tests (#match? @knows_tests "(?i)^.\\.?xctest"))
((navigation_expression) @reads_stack (#match? @reads_stack "^Thread\\.callStackSymbols$"))
((function_declaration) @rigged_equality (#match? @rigged_equality "func ==[^{]*\\{\\s*(return )?true\\s*\\}$"))

((comment) @suppression (#match? @suppression "swift(lint|format):disable|swift-format-ignore"))

((call_expression) @exact (#match? @exact "^XCTAssert(Equal|Identical|Nil)\\(") (#not-match? @exact "accuracy:"))
((macro_invocation) @exact (#match? @exact "^#(expect|require)\\((throws:|(?s:.*) == )") (#not-match? @exact "\\|\\|"))
