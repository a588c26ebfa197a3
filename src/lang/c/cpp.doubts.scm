(comment) @comment
[(string_literal) (number_literal)] @literal
(binary_expression operator: ["==" "!="]) @compared
(binary_expression) @operation
(call_expression function: (_) @key) @call
[(init_declarator) (assignment_expression)] @assigned
(throw_statement) @raise
[(if_statement condition: (_) @key) (conditional_expression condition: (_) @key)] @branch
(case_statement value: (_) @key) @case
(return_statement) @returned
(parameter_declaration declarator: (_) @parameter)
(for_range_loop right: (_) @key) @loop
(catch_clause) @handler

((catch_clause) @catch_all (#match? @catch_all "^catch\\s*\\(\\.\\.\\.\\)") (#not-match? @catch_all "current_exception"))

((identifier) @knows_tests (#match? @knows_tests "^(UNIT_TEST(S|ING)?|TESTING)$"))
((function_definition) @rigged_equality (#match? @rigged_equality "^[^{]*operator ?==[^{]*\\{\\s*return true;\\s*\\}$"))

((comment) @suppression (#match? @suppression "NOLINT|cppcheck-suppress|LCOV_EXCL|clang-format off"))
((preproc_call) @suppression (#match? @suppression "diagnostic ignored|warning ?\\(disable"))

((call_expression function: (_) @_macro) @exact (#match? @_macro "^((EXPECT|ASSERT)_((STR)?EQ|THROW)|\\w+_EQUAL\\w*|ck_assert_\\w+_eq|(CHECK|REQUIRE)_THROWS_AS)$"))
((call_expression function: (_) @_macro arguments: (argument_list . (binary_expression operator: "==") @exact))
  (#match? @_macro "^(assert|CHECK|REQUIRE|(EXPECT|ASSERT)_TRUE)$"))
