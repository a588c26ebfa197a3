(method_declaration) @function
(class_declaration) @group
((attribute) @is_test (#match? @is_test "^[\\w.]*(Fact|Theory|\\bTest|\\bTestCase(Source)?|TestMethod)(Attribute)?\\b"))
((attribute) @skip (#match? @skip "^[\\w.]*(\\b(Ignore|Explicit)\\b|\\(([^\"]|\"[^\"]*\")*\\bSkip\\s*=)"))
((invocation_expression) @skip_call (#match? @skip_call "^Assert\\.(Ignore|Inconclusive|Skip)\\("))
((invocation_expression) @assumption (#match? @assumption "^(Assume\\.|Skip\\.If|Assert\\.Skip(When|Unless))"))
((invocation_expression function: (_) @name) @assertion (#match? @name "^\\w*Assert\\.|\\.Should\\w*$"))
(using_directive [(identifier) (qualified_name)] @name) @import
[(string_literal) (interpolated_string_expression)] @string
(interpolation) @interpolation
