[(function_declaration name: (_) @name body: (_) @body) (generator_function_declaration name: (_) @name body: (_) @body)
 (method_definition name: (_) @name body: (_) @body)
 (arrow_function body: (_) @body) (function_expression body: (_) @body) (generator_function body: (_) @body)] @function
(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)] @function)
(pair key: (_) @name value: [(arrow_function) (function_expression)] @function)
(assignment_expression left: (member_expression property: (_) @name) right: [(arrow_function) (function_expression)] @function)
(class_body (_ (property_identifier) @name (arrow_function) @function))
((method_definition name: (_) @_name) @closure (#eq? @_name "constructor"))
[(return_statement (_) @result) (yield_expression) @result]
(program (_) @top)
(program [(lexical_declaration (variable_declarator name: (identifier) @state)) (variable_declaration (variable_declarator name: (identifier) @state))
  (export_statement (lexical_declaration (variable_declarator name: (identifier) @state)))
  (expression_statement (assignment_expression left: (member_expression property: (_) @state)))])
(class_body (_ "static" (property_identifier) @state))
[(expression_statement) (return_statement) (break_statement) (continue_statement) (if_statement) (for_statement)
 (for_in_statement) (while_statement) (do_statement) (switch_statement) (try_statement)] @statement
(statement_block [(lexical_declaration) (variable_declaration)] @statement)
(expression_statement . (string) .) @uncounted
((expression_statement (call_expression function: (_) @_callee)) @uncounted
  (#match? @_callee "(?i)^((\\w+\\.)*_*(console|log|logger)(\\.\\w+)?|debug)$"))
((if_statement condition: (_) @_condition) @uncounted (#match? @_condition "require\\.main|import\\.meta\\.(main|url)"))
