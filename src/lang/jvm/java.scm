(method_declaration) @function
(class_declaration) @group
([(marker_annotation) (annotation)] @is_test (#match? @is_test "^@([\\w.]+\\.)?((Parameterized|Repeated)?Test|TestFactory|TestTemplate|Property)\\b"))
((method_declaration type: (void_type) name: (_) @is_test parameters: (_) @_none) (#match? @is_test "^test") (#eq? @_none "()"))
([(marker_annotation) (annotation)] @skip (#match? @skip "^@([\\w.]+\\.)?((Disabled|Ignore)\\b|Test\\s*\\([^\"]*enabled\\s*=\\s*false)"))
((method_invocation name: (_) @_name) @assumption (#match? @_name "^assume[A-Z]"))
((method_invocation name: (_) @name) @assertion (#match? @name "^(assert|verify$|fail$)"))
(assert_statement) @assertion
(import_declaration [(identifier) (scoped_identifier)] @name) @import
(package_declaration) @frame
(string_literal) @string
[(field_declaration (variable_declarator name: (_) @declared)) (interface_declaration name: (_) @declared) (enum_declaration name: (_) @declared)
 (record_declaration name: (_) @declared) (enum_constant name: (_) @declared)]
([(marker_annotation) (annotation)] @annotation (#match? @annotation "^@(Override|Deprecated|SuppressWarnings|Nullable|NonNull)\\b"))
