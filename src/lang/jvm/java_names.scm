(program (_ name: (identifier) @name))
[(superclass) (super_interfaces) (extends_interfaces)] @supertype
