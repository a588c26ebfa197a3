(function_item) @function
[(mod_item) (trait_item) (impl_item type: [(type_identifier) @name (generic_type type: (_) @name)]) (impl_item)] @group
([(source_file (_) @item) (declaration_list (_) @item)] (#not-match? @item "^[#/;]"))
(attribute_item) @attribute
((attribute_item) @is_test @test_side (#match? @is_test "^#\\[\\s*(\\w+::)*(\\w+_test|test|rstest|test_case|quickcheck)\\s*[\\](]"))
((attribute_item) @skip (#match? @skip "^#\\[\\s*ignore\\b"))
((attribute_item) @expected_to_fail (#match? @expected_to_fail "^#\\[\\s*should_panic\\b"))
([(attribute_item) @_cfg @frame (source_file (inner_attribute_item) @_cfg) (declaration_list (inner_attribute_item) @_cfg)] @test_side
  (#match? @_cfg "^#!?\\[\\s*cfg\\s*\\(\\s*((doc)?test|all\\s*\\(\\s*(test\\s*,(?s:.*)|(?s:.*),\\s*test[\\s,]*)\\))\\s*\\)\\s*\\]"))
; A macro of one of these names would replace the real one in every test below it.
((macro_definition name: (_) @_name) @test_side (#any-of? @_name "assert" "assert_eq" "assert_ne" "panic"))
; Tests that are handed to a macro, as in `proptest! { #[test] fn … }`.
([(macro_invocation) (expression_statement (macro_invocation))] @test_side (#match? @test_side "#\\[test\\]"))
((macro_invocation (token_tree (token_tree) @test . (identifier) @name . (token_tree) . (token_tree) @body)) (#eq? @test "[test]"))
; A macro that expands to tests, and its uses.
((macro_definition) @test_side (#match? @test_side "=>[\\s{($]*#\\[test\\]"))
(source_file (macro_definition name: (_) @_name) @_macro
  [(macro_invocation macro: (_) @_used) (expression_statement (macro_invocation macro: (_) @_used))] @test_side
  (#eq? @_name @_used) (#match? @_macro "=>[\\s{($]*#\\[test\\]"))
((macro_invocation macro: (_) @name) @assertion (#match? @name "assert"))
[(use_declaration argument: (_) @name) (extern_crate_declaration)] @import
(mod_item "mod" @frame name: (_) @frame)
[(line_comment outer: (_)) (block_comment outer: (_))] @doc @attribute
[(line_comment inner: (_)) (block_comment inner: (_))] @inner_doc
[(string_literal) (raw_string_literal) (char_literal)] @string
[(field_declaration name: (_) @declared) (enum_variant name: (_) @declared)]
([(attribute_item) (inner_attribute_item)] @annotation (#match? @annotation "^#!?\\[\\s*(allow|warn|deny|forbid|expect|must_use|inline|cold|doc|deprecated|cfg_attr\\(docsrs)\\b"))
