(function_declaration) @function
(class_declaration) @group
((attribute) @is_test (#match? @is_test "^@(Testing\\.)?Test\\b"))
((function_declaration) @is_test (#match? @is_test "^(@\\w+(\\([^)]*\\))?\\s+|public |final |override )*func test\\w*\\(\\)"))
((attribute) @skip (#match? @skip "^@(Test|Suite)\\(([^\"]|\"[^\"]*\")*\\.disabled\\("))
((control_transfer_statement) @skip_call (#match? @skip_call "^throw XCTSkip"))
((call_expression) @assumption (#match? @assumption "^XCTSkip(If|Unless)"))
([(call_expression) (macro_invocation)] @assertion (#match? @assertion "^(XCT(Assert|Fail|Unwrap)|#expect|#require|Issue\\.record)"))
(import_declaration (identifier) @name) @import
[(line_string_literal) (multi_line_string_literal)] @string
(interpolated_expression) @interpolation
[(property_declaration name: (_) @declared) (enum_entry name: (_) @declared) (protocol_declaration name: (_) @declared)]
