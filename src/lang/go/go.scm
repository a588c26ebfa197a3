[(function_declaration) (method_declaration)] @function
([(function_declaration name: (_) @is_test) (method_declaration name: (_) @is_test)]
  (#match? @is_test "^(Test|Example|Fuzz)([^a-z]|$)") (#not-eq? @is_test "TestMain"))
((call_expression function: (_) @_callee) @skip_call (#match? @_callee "^(t|b|f|tb|\\w+\\.T\\(\\))\\.Skip(f|Now)?$"))
((call_expression function: (_) @name) @assertion (#match? @name "^((t|tb)\\.(Error|Fatal|Fail)\\w*|(assert|require)\\.\\w+|Expect)$"))
(import_spec path: (_) @title) @import
[(package_clause) (import_declaration)] @frame
; The comments of an example are the output that it expects.
((function_declaration name: (_) @_name body: (block (comment) @directive)) (#match? @_name "^Example"))
[(interpreted_string_literal) (raw_string_literal)] @string
[(type_spec name: (_) @declared) (const_spec name: (_) @declared) (var_spec name: (_) @declared) (field_declaration name: (_) @declared)]
