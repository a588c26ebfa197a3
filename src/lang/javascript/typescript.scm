[(interface_declaration name: (_) @declared) (type_alias_declaration name: (_) @declared) (enum_declaration name: (_) @declared)
 (property_signature name: (_) @declared) (public_field_definition name: (_) @declared)]
[(type_annotation) (type_predicate_annotation) (type_parameters) (type_arguments) (function_signature) (import_statement "type")] @annotation
[(program [(interface_declaration) (type_alias_declaration)] @annotation) (export_statement [(interface_declaration) (type_alias_declaration)]) @annotation]
(as_expression "as" @annotation (_) @annotation .)
