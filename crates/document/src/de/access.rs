use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Visitor};

use super::Reader;
use super::error::Error;
use crate::path::item_name;
use crate::{Entry, Node, Step};

pub(super) struct Items<'a>(pub(super) std::iter::Enumerate<std::slice::Iter<'a, Node>>);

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
pub(super) enum Unset {
    Keep,
    Drop,
    /// Only a struct's own keys are dropped, so that a misspelt one is still noticed.
    DropAmong(&'static [&'static str]),
}

pub(super) struct Entries<'a> {
    rest: std::slice::Iter<'a, Entry>,
    current: Option<&'a Entry>,
    unset: Unset,
}

impl<'a> Entries<'a> {
    pub(super) fn new(node: &'a Node, unset: Unset) -> Self {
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
pub(super) struct Variant<'a> {
    pub(super) name: &'static str,
    pub(super) entry: &'a Entry,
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
