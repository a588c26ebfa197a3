(function_declaration "func" . (_) @name body: (_) @body) @function
(function_declaration "->" . (_) @type) @function
[(lambda_literal) (init_declaration) (computed_property)] @closure
((control_transfer_statement (_) @result .) @_return (#match? @_return "^return\\s"))
((function_body (statements . (_) @result .)) (#not-match? @result "^(return|throw|if|switch|guard|for|while|do)\\b"))
(source_file (property_declaration name: (_) @state))
((property_declaration (modifiers) @_modifiers name: (_) @state) (#match? @_modifiers "static"))
