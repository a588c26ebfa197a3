(function_definition declarator: [(function_declarator declarator: (_) @name) (_ (function_declarator declarator: (_) @name))]) @function
((function_definition declarator: (function_declarator declarator: (_) @is_test)) (#match? @is_test "^test[_A-Z]"))
; GoogleTest and Boost name a test with an identifier. Catch2 and doctest give it a title.
((function_definition declarator: (function_declarator declarator: (_) @_macro parameters: (parameter_list (_) @name .))) @test
  (#match? @_macro "^((TYPED_)?TEST(_[FP])?|BOOST_AUTO_TEST_CASE)$"))
(((expression_statement (call_expression function: (_) @_macro arguments: (argument_list (string_literal) @title))) @test . (compound_statement) @body)
  (#match? @_macro "^((TEMPLATE_)?TEST_CASE(_METHOD|_FIXTURE)?|SCENARIO)$"))
((parameter_declaration) @skip (#match? @skip "^DISABLED_"))
((call_expression) @skip_call (#match? @skip_call "^(GTEST_SKIP|SKIP|TEST_IGNORE\\w*)\\("))
((call_expression function: (_) @name) @assertion (#match? @name "^(assert|ck_assert|(TEST_|CU_)?ASSERT|EXPECT_|(BOOST_)?(CHECK|REQUIRE))"))
(preproc_include path: [(string_literal) @title (system_lib_string) @name]) @import
(string_literal) @string
