(function_declaration name: (_) @name (function_body [(block) (expression)] @body)) @function
(function_declaration (function_value_parameters) . [(user_type) (nullable_type) (function_type) (parenthesized_type)] @type) @function
(anonymous_function) @closure
((return_expression (expression) @result .) @_return (#not-match? @_return "^return@"))
(function_body (expression) @result)
(source_file (_) @top)
(source_file (property_declaration (variable_declaration (identifier) @state)))
(object_declaration (class_body (property_declaration (variable_declaration (identifier) @state))))
(companion_object (class_body (property_declaration (variable_declaration (identifier) @state))))
