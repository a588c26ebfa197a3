(function_definition) @function
(class_definition) @group
(decorator) @attribute
((function_definition name: (_) @is_test) (#match? @is_test "^test"))
; In a module of the product, only what is named so at the top serves tests.
((module [(_ name: (_) @test_side) (decorated_definition (_ name: (_) @test_side))]) (#match? @test_side "^(?i)test"))
((class_definition superclasses: (_) @test_side) (#match? @test_side "TestCase"))
((decorator) @skip (#match? @skip "^@\\s*([\\w.]+\\.)?skip"))
((decorator) @expected_to_fail (#match? @expected_to_fail "^@\\s*([\\w.]+\\.)?(xfail|expectedFailure)"))
([(module (expression_statement) @_marks) (block (expression_statement) @_marks)] @skip (#match? @_marks "^pytestmark\\s*=[^\"']*\\.skip"))
((call function: (_) @_callee) @skip_call (#match? @_callee "^(pytest\\.(skip|xfail)|[\\w.]*[sS]kipTest)$"))
((call function: (_) @_callee) @assumption (#match? @_callee "^(pytest\\.)?importorskip$"))
(assert_statement) @assertion
((call function: (_) @name) @assertion (#match? @name "^([\\w.]*\\.)?(_?assert\\w*|raises|warns|fail|AssertionError)$"))
(import_statement [(dotted_name) @name (aliased_import name: (_) @name)]) @import
(import_from_statement module_name: (_) @name [(dotted_name) @body (aliased_import name: (_) @body) (wildcard_import) @body]) @import
(module . (comment)+ . (expression_statement . (string) .) @inner_doc)
(module . (expression_statement . (string) .) @inner_doc)
(_ body: (block . (expression_statement . (string) .) @inner_doc))
(string) @string
(interpolation) @interpolation
[(line_continuation) @layout (expression_statement . (string) .) @layout (parenthesized_expression ["(" ")"] @layout)]
(assignment left: [(identifier) @declared (attribute attribute: (_) @declared)])
(parameters [(identifier) @declared (typed_parameter . (identifier) @declared) (default_parameter name: (_) @declared) (typed_default_parameter name: (_) @declared)])
[(typed_parameter ":" @annotation) (typed_default_parameter ":" @annotation) (assignment ":" @annotation) (function_definition "->" @annotation)]
[(type) (future_import_statement)] @annotation
((if_statement condition: (_) @_condition !alternative) @annotation (#match? @_condition "TYPE_CHECKING$"))
((if_statement condition: (_) @annotation alternative: (_)) (#match? @annotation "^(\\w+\\.)?TYPE_CHECKING$"))
((assignment right: (call function: (_) @_callee)) @annotation (#match? @_callee "(TypeVar|ParamSpec)$"))
((decorated_definition (decorator) @_decorator) @annotation (#match? @_decorator "[@.]overload$"))
