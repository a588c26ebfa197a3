(source_file [
  (class_declaration name: (type_identifier) @name)
  (protocol_declaration name: (_) @name)
  (typealias_declaration name: (type_identifier) @name)
  (function_declaration name: (simple_identifier) @name)
  (property_declaration name: (_) @name)])
(inheritance_specifier) @supertype
; An extension goes with the project's type that it extends, and with the members that it adds to any type.
(class_declaration "extension" name: (_) @supertype)
(class_declaration "extension" (class_body [(function_declaration name: (simple_identifier) @name) (property_declaration name: (_) @name)]))
