(function_declaration (function_body) @body) @function
[(class_declaration (class_body) @body) (object_declaration (class_body) @body)] @group
((annotation) @is_test (#match? @is_test "^@([\\w.]+\\.)?((Parameterized|Repeated)?Test|TestFactory|TestTemplate)\\b"))
((annotation) @skip (#match? @skip "^@([\\w.]+\\.)?(Disabled|Ignore)\\b"))
; Kotest's `"title" { … }` and `test("title") { … }`.
(call_expression . (string_literal) @title . (annotated_lambda) @body) @test
((call_expression . (call_expression . (identifier) @_callee (value_arguments . (value_argument (string_literal) @title))) (annotated_lambda) @body) @test
  (#match? @_callee "^x?(test|it|should)$"))
((call_expression . (identifier) @skip) (#match? @skip "^x(test|it|should)$"))
((call_expression . (_) @_callee) @assumption (#match? @_callee "^([\\w.]+\\.)?assume[A-Z]\\w*$"))
((identifier) @name @assertion (#match? @name "^(assert|should[A-Z])"))
(import (qualified_identifier) @name) @import
(package_header) @frame
[(string_literal) (multiline_string_literal) (character_literal)] @string
(interpolation) @interpolation
[(property_declaration (variable_declaration (identifier) @declared)) (class_declaration name: (_) @declared) (class_parameter (identifier) @declared)]
