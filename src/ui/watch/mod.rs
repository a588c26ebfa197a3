//! The live view of every run.

mod draw;
mod panes;
mod screen;
mod view;

pub use screen::Screen;
pub use view::{Detail, Order, Pane, View};
