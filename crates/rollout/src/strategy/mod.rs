//! A strategy is a reconcile loop: it looks at the pods, and issues an operator's commands.

mod controller;
mod node_drain;
mod on_delete;
mod traits;
mod view;

pub(crate) use controller::Controller;
pub(crate) use node_drain::Drain;
pub use on_delete::ByHand;
pub(crate) use traits::PodsOnly;
pub use traits::{PodStrategy, Strategy};
pub use view::View;
