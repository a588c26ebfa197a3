(source_file [
  (class_declaration name: (_) @name)
  (object_declaration name: (_) @name)
  (function_declaration name: (_) @name)
  (property_declaration (variable_declaration . (identifier) @name))
  (type_alias type: (identifier) @name)])
(delegation_specifier [(user_type) @supertype (constructor_invocation (user_type) @supertype)])
; An operator is used without its name, so it goes with the type that it is for.
(source_file (function_declaration (modifiers) @_modifiers . (user_type) @supertype) (#match? @_modifiers "operator"))
