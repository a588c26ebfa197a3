(function_definition declarator: [
  (function_declarator declarator: [(identifier) (qualified_identifier)] @name)
  (_ (function_declarator declarator: [(identifier) (qualified_identifier)] @name))])
(translation_unit (declaration declarator: (init_declarator declarator: [(identifier) @name (_ declarator: (identifier) @name)])))
[(class_specifier name: (_) @name body: (_)) (struct_specifier name: (_) @name body: (_))]
(base_class_clause) @supertype
(preproc_include path: (_) @loads)
(declaration declarator: [(function_declarator declarator: (_) @announced) (_ (function_declarator declarator: (_) @announced))])
