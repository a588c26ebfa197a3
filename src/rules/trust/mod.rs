//! Whether a green can be believed: the gates `tests`, `proof` and `inherited`.

pub mod side;
