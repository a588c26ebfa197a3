[(class_declaration name: (_) @name)
 (interface_declaration name: (_) @name)
 (trait_declaration name: (_) @name)
 (enum_declaration name: (_) @name)
 (function_definition name: (_) @name)]
[(base_clause) (class_interface_clause)] @supertype
[(require_expression (_) @loads) (require_once_expression (_) @loads) (include_expression (_) @loads) (include_once_expression (_) @loads)]
