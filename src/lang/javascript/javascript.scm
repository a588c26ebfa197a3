[(function_declaration) (generator_function_declaration) (method_definition)] @function
(variable_declarator value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
((call_expression function: (_) @_callee arguments: (arguments . [(string) (template_string) (binary_expression)] @title) @body) @test
  (#match? @_callee "^([xf]?it|x?test|x?specify|(t|Deno|QUnit)\\.test)(\\s*\\.\\s*(skip|only|todo|fixme|failing|fails?|concurrent|sequential|serial))*(\\s*\\.\\s*(each|for|prop|if|skipIf|runIf)\\s*[(`<](?s:.*))?$"))
((call_expression function: (_) @_callee arguments: (arguments . (_) @title) @body) @group
  (#match? @_callee "^(test\\.)?[xf]?(describe|context|suite)(\\s*\\.\\s*(skip|only|todo|each|for|skipIf|runIf|concurrent|serial)\\b(?s:.*))?$"))
((call_expression function: (_) @skip) (#match? @skip "^(x(it|test|specify|describe|context)\\b|[\\w.\\s]+\\.\\s*(skip|todo|fixme)\\b)"))
((call_expression function: (_) @expected_to_fail) (#match? @expected_to_fail "^[\\w.\\s]+\\.\\s*(failing|fails?)\\b"))
((arguments (object (_) @_option)) @skip (#match? @_option "^(skip|todo)\\b") (#not-match? @_option ":\\s*false$"))
((call_expression function: (_) @_callee) @skip_call (#match? @_callee "^(this|t|ctx|context|test)\\.skip$"))
((call_expression function: (_) @name) @assertion (#match? @name "^((t\\.|chai\\.)?assert[\\w.]*|expect(\\.soft)?|t\\.(is|not|true|false|deepEqual|equal|ok|throws))$"))
[(import_statement source: (_) @title) (export_statement source: (_) @title)] @import
((call_expression function: (_) @_callee arguments: (arguments . (_) @title)) @import
  (#match? @_callee "^(import|require|(jest|vi)\\.(requireActual|importActual|mock|doMock))$"))
((lexical_declaration . (variable_declarator value: (_) @_value) .) @frame (#match? @_value "^require\\([^()]*\\)[\\w.]*$"))
((if_statement condition: (_) @_condition) @item @test_side (#match? @_condition "^\\(\\s*import\\.meta\\.vitest\\b"))
((pair key: (_) @_key value: (object) @settings) (#match? @_key "^.?test.?$"))
[(string) (template_string)] @string
(template_substitution) @interpolation
[(parenthesized_expression ["(" ")"] @layout) (arrow_function (formal_parameters ["(" ")"] @layout))]
[(class_declaration name: (_) @declared) (variable_declarator name: (identifier) @declared) (pair key: (property_identifier) @declared)]
(assignment_expression left: (member_expression property: (_) @declared))
