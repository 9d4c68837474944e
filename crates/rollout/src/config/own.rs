use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

/// Options that only their system understands. It puts them in, and asks for them by their type.
#[derive(Clone, Debug, Default)]
pub struct OwnOptions(Option<Arc<dyn Options>>);

trait Options: Any + Debug + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
}

impl<T: Any + Debug + PartialEq + Send + Sync> Options for T {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }
}

impl OwnOptions {
    /// Holds `options`.
    pub fn new(options: impl Any + Debug + PartialEq + Send + Sync) -> Self {
        Self(Some(Arc::new(options)))
    }

    /// The options, if they are of this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        (self.0.as_deref()? as &dyn Any).downcast_ref()
    }
}

impl PartialEq for OwnOptions {
    fn eq(&self, other: &Self) -> bool {
        match (self.0.as_deref(), other.0.as_deref()) {
            (Some(one), Some(other)) => one.equals(other),
            (one, other) => one.is_none() && other.is_none(),
        }
    }
}
