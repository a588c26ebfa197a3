(function_item name: (_) @name body: (_) @body) @function
(function_item return_type: (_) @type) @function
[(closure_expression) (async_block)] @closure
(return_expression (_) @result)
(static_item name: (_) @state)
(token_tree "static" . (identifier) @state)
