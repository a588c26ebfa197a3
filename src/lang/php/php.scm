[(function_definition) (method_declaration)] @function
(class_declaration) @group
((method_declaration name: (_) @is_test) (#match? @is_test "^test"))
((attribute) @is_test (#match? @is_test "^[\\w\\\\]*\\bTest$"))
((comment) @attribute @is_test (#match? @is_test "@test\\b"))
; Pest's `it('title', fn)->skip()`.
((function_call_expression function: (_) @_callee arguments: (arguments . (argument (_) @title)) @body) @test (#any-of? @_callee "it" "test"))
((member_call_expression object: (function_call_expression) @skip name: (_) @_method) (#any-of? @_method "skip" "todo"))
([(member_call_expression name: (_) @_method) (scoped_call_expression name: (_) @_method)] @skip_call (#match? @_method "^markTest"))
([(member_call_expression name: (_) @name) (scoped_call_expression name: (_) @name) (function_call_expression function: (_) @name)] @assertion
  (#match? @name "^(assert|expect(Exception|$))"))
[(namespace_use_declaration (namespace_use_clause) @name) (require_once_expression (_) @title) (require_expression (_) @title)] @import
[(string) (encapsed_string)] @string
(encapsed_string [(variable_name) (member_access_expression) (subscript_expression)] @interpolation)
