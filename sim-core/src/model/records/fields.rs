//! The keys and values of the records that coordinators write, field by field.

use bytes::Bytes;

use super::record::put_unsigned_varint;

/// A record without a value is a tombstone.
pub(crate) type StateRecord = (Bytes, Option<Bytes>);

pub(crate) struct Fields {
    bytes: Vec<u8>,
    /// Whether lengths are varints, and structs end in tagged fields.
    flexible: bool,
}

impl Fields {
    /// A key starts with its record's type, and a value with its version.
    pub fn new(type_or_version: i16) -> Self {
        Self { bytes: Vec::with_capacity(96), flexible: false }.fixed(type_or_version.to_be_bytes())
    }

    pub fn flexible(version: i16) -> Self {
        Self { flexible: true, ..Self::new(version) }
    }

    pub fn fixed(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.bytes.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn int(self, number: i32) -> Self {
        self.fixed(number.to_be_bytes())
    }

    pub fn long(self, number: i64) -> Self {
        self.fixed(number.to_be_bytes())
    }

    fn varint(mut self, number: usize) -> Self {
        put_unsigned_varint(&mut self.bytes, number as u64);
        self
    }

    /// Of an array or of bytes.
    fn length(self, length: usize) -> Self {
        if self.flexible { self.varint(length + 1) } else { self.int(length as i32) }
    }

    pub fn null(self) -> Self {
        if self.flexible { self.varint(0) } else { self.fixed((-1_i16).to_be_bytes()) }
    }

    pub fn string(self, text: &str) -> Self {
        match self.flexible {
            true => self.bytes(text.as_bytes()),
            false => self.fixed((text.len() as i16).to_be_bytes()).fixed(text),
        }
    }

    pub fn nullable(self, text: Option<&str>) -> Self {
        match text {
            Some(text) => self.string(text),
            None => self.null(),
        }
    }

    pub fn bytes(self, bytes: &[u8]) -> Self {
        self.length(bytes.len()).fixed(bytes)
    }

    pub fn array<T>(
        self,
        items: impl IntoIterator<Item = T, IntoIter: Clone>,
        put: impl FnMut(Self, T) -> Self,
    ) -> Self {
        let items = items.into_iter();
        items.clone().fold(self.length(items.count()), put)
    }

    /// Ends a flexible struct. Each field's place is its tag, and those that are `None` are left out.
    pub fn tagged(self, fields: &[Option<&[u8]>]) -> Self {
        let present = fields.iter().enumerate().filter_map(|(tag, field)| Some((tag, (*field)?)));
        let start = self.varint(present.clone().count());
        present.fold(start, |all, (tag, field)| all.varint(tag).varint(field.len()).fixed(field))
    }

    pub fn done(self) -> Bytes {
        self.bytes.into()
    }
}
