//! For a map that several structs read, each its own keys.

use serde::de::{self, DeserializeOwned, Deserializer, Visitor, value};

use super::error::Error;
use crate::diagnostic::Diagnostic;
use crate::node::Node;

impl Node {
    /// Refuses a key of this map that is not among `keys`. Messages call the map `path`.
    pub fn check_keys(&self, path: &str, keys: &[&str]) -> Result<(), Diagnostic> {
        match self.entries().iter().find(|entry| !keys.contains(&entry.key.as_str())) {
            Some(entry) => {
                Err(Error::unknown_key(&entry.key, keys).into_diagnostic(path, &entry.node))
            }
            None => Ok(()),
        }
    }
}

/// The keys that the struct `T` reads.
///
/// ```
/// #[derive(serde::Deserialize)]
/// #[serde(rename_all = "camelCase")]
/// struct Probe { period_seconds: u32 }
/// assert_eq!(rollcast_document::keys_of::<Probe>(), ["periodSeconds"]);
/// ```
pub fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut keys = &[][..];
    // It fails by design, once the struct has said what it wants.
    _ = T::deserialize(Asked(&mut keys));
    keys
}

struct Asked<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for Asked<'_> {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, value::Error> {
        Err(de::Error::custom("there is no value"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, value::Error> {
        *self.0 = keys;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}
