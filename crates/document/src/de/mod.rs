//! Typed values out of a tree. The wanted type decides what a scalar is, so `"6"` can be a number
//! and `2.10` a version.

mod error;
mod keys;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, Error as _, Unexpected, Visitor,
};

use self::error::Error;
pub use self::keys::keys_of;
use crate::diagnostic::Diagnostic;
use crate::node::{Entry, Node, Value};
use crate::path::{Step, item_name};
use crate::scalar::{Inferred, infer, parse_integer};
use crate::suggest::squash;

impl Node {
    /// Reads it as a `T`. Messages call it `path`.
    pub fn read<'a, T: Deserialize<'a>>(&'a self, path: &str) -> Result<T, Diagnostic> {
        T::deserialize(Reader(self)).map_err(|error| error.into_diagnostic(path, self))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Node);

impl Reader<'_> {
    fn mismatch(self, expected: &dyn serde::de::Expected) -> Error {
        let found = match &self.0.value {
            Value::Empty | Value::Null => Unexpected::Unit,
            Value::Plain(text) | Value::Quoted(text) => Unexpected::Str(text),
            Value::List(_) => Unexpected::Seq,
            Value::Map(_) => Unexpected::Map,
        };
        Error::invalid_type(found, expected)
    }

    fn not_a_number(self, wanted: &str) -> Error {
        match self.0.text() {
            Some(text) if text.contains(',') => Error::new(
                format!("`{text}` is ambiguous: its comma may mark thousands or decimals"),
                "write numbers like 1000 or 0.5",
            ),
            _ => self.mismatch(&wanted),
        }
    }

    fn integer<T: TryFrom<i128>>(self, least: i128, most: i128) -> Result<T, Error> {
        let whole = self.0.text().and_then(parse_integer);
        let whole = whole.ok_or_else(|| self.not_a_number("a whole number, without a unit"))?;
        T::try_from(whole).map_err(|_| {
            let hint = if whole < least {
                format!("give {least} or more")
            } else {
                format!("it is above the limit; give far less than {most}")
            };
            Error::new(format!("{whole} is out of range"), hint)
        })
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.integer(<$type>::MIN.into(), <$type>::MAX.into())?)
        }
    )*};
}

macro_rules! forward {
    ($($method:ident($($unused:ty),*) => $target:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value, Error> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'de> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.0.value {
            Value::Empty | Value::Null => visitor.visit_unit(),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => visitor.visit_map(Entries::new(self.0, Unset::Drop)),
            Value::Plain(text) | Value::Quoted(text) => {
                match infer(text, matches!(self.0.value, Value::Quoted(_))) {
                    Inferred::Bool(truth) => visitor.visit_bool(truth),
                    Inferred::Integer(whole) if whole < 0 => visitor.visit_i64(whole),
                    Inferred::Integer(whole) => visitor.visit_u64(whole.unsigned_abs()),
                    Inferred::Float(number) => visitor.visit_f64(number),
                    Inferred::Text => visitor.visit_borrowed_str(text),
                }
            }
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.0.flag().ok_or_else(|| self.mismatch(&"true or false"))?)
    }

    integers!(
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16,
        deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64
    );

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(self.0.number().ok_or_else(|| self.not_a_number("a finite number"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.text() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_unset() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.0.is_list() && !self.0.is_unset() {
            return Err(self.mismatch(&visitor));
        }
        visitor.visit_seq(Items(self.0.items().iter().enumerate()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.0.is_map() && !self.0.is_unset() {
            return Err(self.mismatch(&visitor));
        }
        visitor.visit_map(Entries::new(self.0, Unset::Keep))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        if !self.0.is_map() && !self.0.is_unset() {
            return Err(self.mismatch(&format!("a map with keys of: {}", keys.join(", ")).as_str()));
        }
        visitor.visit_map(Entries::new(self.0, Unset::DropAmong(keys)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let find = |given: &str| {
            let found = names.iter().find(|name| squash(name) == squash(given));
            found.copied().ok_or_else(|| Error::unknown_variant(given, names))
        };
        if let Some(text) = self.0.text() {
            return visitor.visit_enum(BorrowedStrDeserializer::new(find(text)?));
        }
        let is_chosen = |entry: &&Entry| !matches!(entry.node.value, Value::Null);
        match self.0.entries().iter().filter(is_chosen).collect::<Vec<_>>()[..] {
            [entry] => {
                let name = find(&entry.key).map_err(|error| error.at(&entry.node))?;
                visitor.visit_enum(Variant { name, entry })
            }
            _ => Err(Error::new(
                "this takes exactly one choice".into(),
                format!("use one of: {}", names.join(", ")),
            )),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    forward!(
        deserialize_f32() => deserialize_f64,
        deserialize_char() => deserialize_str,
        deserialize_string() => deserialize_str,
        deserialize_identifier() => deserialize_str,
        deserialize_bytes() => deserialize_str,
        deserialize_byte_buf() => deserialize_str,
        deserialize_unit() => deserialize_any,
        deserialize_unit_struct(&'static str) => deserialize_any,
        deserialize_tuple(usize) => deserialize_seq,
        deserialize_tuple_struct(&'static str, usize) => deserialize_seq
    );
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Node>>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((place, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Reader(item)).map(Some).map_err(|error| {
            let name = item_name(item).map_or_else(|| place.to_string(), str::to_owned);
            error.at(item).under(Step::Item(name))
        })
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.0.len())
    }
}

/// What becomes of a map's unset entries. A dropped one takes its default.
enum Unset {
    Keep,
    Drop,
    /// Only a struct's own keys are dropped, so that a misspelt one is still noticed.
    DropAmong(&'static [&'static str]),
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, Entry>,
    current: Option<&'a Entry>,
    unset: Unset,
}

impl<'a> Entries<'a> {
    fn new(node: &'a Node, unset: Unset) -> Self {
        Self { rest: node.entries().iter(), current: None, unset }
    }
}

impl<'de> de::MapAccess<'de> for Entries<'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.current = self.rest.find(|entry| match self.unset {
            _ if !entry.node.is_unset() => true,
            Unset::Keep => true,
            Unset::Drop => false,
            Unset::DropAmong(keys) => !keys.contains(&entry.key.as_str()),
        });
        let Some(Entry { key, node }) = self.current else { return Ok(None) };
        let key = seed.deserialize(BorrowedStrDeserializer::<Error>::new(key));
        key.map(Some).map_err(|error| error.at(node))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let entry = self.current.ok_or_else(|| Error::custom("a value has no key"))?;
        seed.deserialize(Reader(&entry.node)).map_err(|error| within(entry, error))
    }
}

fn within(entry: &Entry, error: Error) -> Error {
    error.at(&entry.node).under(Step::Key(entry.key.to_string()))
}

/// An enum's variant that holds something: `{sleep: 10s}`.
struct Variant<'a> {
    name: &'static str,
    entry: &'a Entry,
}

impl<'de> de::EnumAccess<'de> for Variant<'de> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(BorrowedStrDeserializer::<Error>::new(self.name))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for Variant<'de> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        self.newtype_variant::<()>()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(Reader(&self.entry.node)).map_err(|error| within(self.entry, error))
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        Reader(&self.entry.node).deserialize_seq(visitor).map_err(|error| within(self.entry, error))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let fields = Reader(&self.entry.node).deserialize_struct("", keys, visitor);
        fields.map_err(|error| within(self.entry, error))
    }
}
