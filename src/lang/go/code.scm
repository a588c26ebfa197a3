[(function_declaration name: (_) @name body: (_) @body) (method_declaration name: (_) @name body: (_) @body)] @function
[(function_declaration result: (_) @type) (method_declaration result: (_) @type)] @function
(func_literal) @closure
(return_statement (expression_list . (_) @result))
(source_file (var_declaration [(var_spec name: (_) @state) (var_spec_list (var_spec name: (_) @state))]))
