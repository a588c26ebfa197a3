(method_declaration type: (_) @type name: (_) @name body: (_) @body) @function
[(lambda_expression) (constructor_declaration)] @closure
(return_statement (expression) @result)
(field_declaration (modifiers "static") declarator: (variable_declarator name: (_) @state))
