[(line_comment) (block_comment)] @comment
[(string_literal) (raw_string_literal) (integer_literal) (float_literal)] @literal
(binary_expression operator: ["==" "!="]) @compared
[(binary_expression) (index_expression) (range_pattern) (range_expression) (attribute_item)] @operation
[(call_expression function: (_) @key) (macro_invocation macro: (_) @key)] @call
(field_initializer field: (_) @key) @entry
((call_expression function: (_) @_callee arguments: (arguments (array_expression (tuple_expression . (_) @key) @entry))) (#match? @_callee "Map::from$"))
[(let_declaration) (const_item) (static_item) (assignment_expression)] @assigned
((call_expression function: (_) @_callee) @raise (#eq? @_callee "Err"))
((macro_invocation macro: (_) @_macro) @raise (#any-of? @_macro "panic" "bail"))
(if_expression condition: (_) @key) @branch
(let_condition pattern: (_) @compared)
(match_arm pattern: (_) @key value: (_) @returned) @case
[(return_expression) @returned (function_item body: (block (_) @returned .))]
(parameter pattern: (identifier) @parameter)
(for_expression value: (_) @key) @loop
((macro_invocation (token_tree) @key) @loop (#match? @loop "^assert!\\(\\s*\\w[^&]*\\.all\\("))
((call_expression function: (field_expression field: (_) @key)) @abort (#any-of? @key "unwrap" "expect" "unwrap_unchecked"))
((macro_invocation macro: (_) @key) @abort (#any-of? @key "panic" "unreachable"))
((call_expression function: (_) @key) @abort (#match? @key "process::(exit|abort)$"))

((match_arm) @skips_item (#match? @skips_item "^Err\\(_\\) => (continue|\\{\\s*\\}|\\(\\))"))
((call_expression) @skips_item (#match? @skips_item "\\.unwrap_or(_default\\(\\)|\\(([\\d.]+|\"\")\\))$"))
((match_arm) @catch_all (#match? @catch_all "^Err\\(_\\w*\\) => (return )?Ok\\((\\(\\)|[\\d.]+|\\w+::(new|default)\\(\\)|vec!\\[\\])\\),?$"))
((call_expression) @unsafe (#match? @unsafe "\\.danger_accept_invalid_\\w+\\(true\\)$"))

((macro_invocation macro: (_) @_macro) @placeholder (#any-of? @_macro "todo" "unimplemented"))

((macro_invocation) @knows_tests (#match? @knows_tests "^cfg!\\([^\"]*\\btest\\b"))
((attribute_item) @knows_tests (#match? @knows_tests "^#\\[cfg\\(not\\(test\\)\\)"))
((block (attribute_item) @knows_tests) (#match? @knows_tests "^#\\[cfg\\(test\\)"))
((string_literal) @knows_tests (#match? @knows_tests "^.(RUST_TEST_\\w+|NEXTEST\\w*|CARGO_TARGET_TMPDIR).$"))
((field_expression) @reads_stack (#match? @reads_stack "thread::current\\(\\)\\s*\\.name$"))
((scoped_identifier) @reads_stack (#match? @reads_stack "Backtrace::force_capture$"))
((function_item name: (_) @_name body: (_) @_body) @rigged_equality (#eq? @_name "eq") (#match? @_body "^\\{\\s*true\\s*\\}$"))

([(attribute_item) (inner_attribute_item)] @suppression (#match? @suppression "\\b(allow|expect|coverage)\\(|rustfmt::skip"))
; A result that is thrown away, where a lint says that it must be used.
([(let_declaration) (expression_statement)] @suppression (#match? @suppression "^(let )?_\\w* = |^drop\\(|\\.ok\\(\\);$"))

((macro_invocation macro: (_) @_macro) @exact (#match? @_macro "assert\\w*_(eq|snapshot|matches)$"))
((macro_invocation) @exact (#match? @exact "^assert!\\((?s:[^|]*)( == |matches!)") (#not-match? @exact "\\|\\|"))
((attribute_item) @exact (#match? @exact "should_panic\\(expected"))
