//! JSON trees to bytes and back. Byte fields are written as text.

use anyhow::{Context, Result, ensure};
use bytes::{Buf, BufMut};
use serde::Deserialize;
use serde_json::{Map, Value};
use uuid::Uuid;

use super::records::{self, Batch};
use super::schema::{Field, Message};

/// One version of one message.
pub struct Layout<'a> {
    message: &'a Message,
    version: i16,
    pub flexible: bool,
}

impl<'a> Layout<'a> {
    pub fn new(message: &'a Message, version: i16) -> Self {
        let flexible = message.flexible_versions.contains(version);
        Self { message, version, flexible }
    }

    pub fn encode(&self, body: &Value, out: &mut Vec<u8>) -> Result<()> {
        self.put_struct(&self.message.fields, body, out)
    }

    pub fn decode(&self, mut bytes: &[u8]) -> Result<Value> {
        let body = self.get_struct(&self.message.fields, &mut bytes)?;
        ensure!(bytes.is_empty(), "{} bytes follow the message", bytes.len());
        Ok(body)
    }

    fn untagged(&self, fields: &'a [Field]) -> impl Iterator<Item = &'a Field> {
        fields.iter().filter(|field| field.tag.is_none() && field.versions.contains(self.version))
    }

    fn put_struct(&self, fields: &'a [Field], object: &Value, out: &mut Vec<u8>) -> Result<()> {
        for field in self.untagged(fields) {
            match object.get(&field.name) {
                Some(value) => self.put(field, &field.kind, value, out),
                None => self.put(field, &field.kind, &field.default_value(), out),
            }
            .with_context(|| field.name.clone())?;
        }
        if self.flexible {
            out.put_u8(0);
        }
        Ok(())
    }

    fn put(&self, field: &'a Field, kind: &str, value: &Value, out: &mut Vec<u8>) -> Result<()> {
        match kind {
            "bool" => out.put_u8(bool::deserialize(value)?.into()),
            "int8" => out.put_i8(i8::deserialize(value)?),
            "int16" => out.put_i16(i16::deserialize(value)?),
            "int32" => out.put_i32(i32::deserialize(value)?),
            "int64" => out.put_i64(i64::deserialize(value)?),
            "uuid" => out.put_slice(Uuid::parse_str(<&str>::deserialize(value)?)?.as_bytes()),
            "string" | "bytes" => self.put_bytes(kind, value.as_str().map(str::as_bytes), out),
            "records" => {
                let batches = Option::<Vec<Batch>>::deserialize(value)?;
                let bytes = batches.map(|batches| records::encode(&batches)).transpose()?;
                self.put_bytes(kind, bytes.as_deref(), out);
            }
            _ if kind.starts_with("[]") => {
                self.put_length(kind, value.as_array().map(Vec::len), out);
                for item in value.as_array().into_iter().flatten() {
                    self.put(field, &kind[2..], item, out)?;
                }
            }
            _ if value.is_null() => out.put_i8(-1),
            _ => {
                if self.has_presence_byte(field) {
                    out.put_i8(1);
                }
                self.put_struct(self.message.fields_of(field), value, out)?;
            }
        }
        Ok(())
    }

    fn has_presence_byte(&self, field: &Field) -> bool {
        field.nullable.contains(self.version) && !field.kind.starts_with("[]")
    }

    fn put_bytes(&self, kind: &str, bytes: Option<&[u8]>, out: &mut Vec<u8>) {
        self.put_length(kind, bytes.map(<[u8]>::len), out);
        out.put_slice(bytes.unwrap_or_default());
    }

    fn put_length(&self, kind: &str, length: Option<usize>, out: &mut Vec<u8>) {
        let length = length.map_or(-1, |length| length as i32);
        match kind {
            _ if self.flexible => put_varint((length + 1) as u64, out),
            "string" => out.put_i16(length as i16),
            _ => out.put_i32(length),
        }
    }

    fn get_struct(&self, fields: &'a [Field], bytes: &mut &[u8]) -> Result<Value> {
        let mut object = Map::with_capacity(fields.len());
        for field in self.untagged(fields) {
            let value = self.get(field, &field.kind, bytes).with_context(|| field.name.clone())?;
            object.insert(field.name.clone(), value);
        }
        let tagged = if self.flexible { get_varint(bytes)? } else { 0 };
        for _ in 0..tagged {
            let (tag, length) = (get_varint(bytes)?, get_varint(bytes)?);
            let field =
                fields.iter().find(|field| field.tag == Some(tag)).context("unknown tag")?;
            let value = self.get(field, &field.kind, &mut take(bytes, length as usize)?)?;
            object.insert(field.name.clone(), value);
        }
        Ok(object.into())
    }

    fn get(&self, field: &'a Field, kind: &str, bytes: &mut &[u8]) -> Result<Value> {
        Ok(match kind {
            "bool" => (bytes.try_get_u8()? != 0).into(),
            "int8" => bytes.try_get_i8()?.into(),
            "int16" => bytes.try_get_i16()?.into(),
            "int32" => bytes.try_get_i32()?.into(),
            "int64" => bytes.try_get_i64()?.into(),
            "uuid" => Uuid::from_u128(bytes.try_get_u128()?).to_string().into(),
            "string" | "bytes" => self.get_bytes(kind, bytes)?.map(String::from_utf8_lossy).into(),
            "records" => self.get_bytes(kind, bytes)?.map(records::decode).transpose()?.into(),
            _ if kind.starts_with("[]") => {
                let length = self.get_length(kind, bytes)?;
                let items = |length| {
                    (0..length)
                        .map(|_| self.get(field, &kind[2..], bytes))
                        .collect::<Result<Value>>()
                };
                length.map(items).transpose()?.into()
            }
            _ if self.has_presence_byte(field) && bytes.try_get_i8()? < 0 => Value::Null,
            _ => self.get_struct(self.message.fields_of(field), bytes)?,
        })
    }

    fn get_bytes<'b>(&self, kind: &str, bytes: &mut &'b [u8]) -> Result<Option<&'b [u8]>> {
        self.get_length(kind, bytes)?.map(|length| take(bytes, length)).transpose()
    }

    fn get_length(&self, kind: &str, bytes: &mut &[u8]) -> Result<Option<usize>> {
        let length = match kind {
            _ if self.flexible => get_varint(bytes)? as i64 - 1,
            "string" => bytes.try_get_i16()?.into(),
            _ => bytes.try_get_i32()?.into(),
        };
        Ok(usize::try_from(length).ok())
    }
}

pub fn take<'b>(bytes: &mut &'b [u8], length: usize) -> Result<&'b [u8]> {
    bytes.split_off(..length).context("the message ends early")
}

pub fn put_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.put_u8(value as u8 | 0x80);
        value >>= 7;
    }
    out.put_u8(value as u8);
}

fn get_varint(bytes: &mut &[u8]) -> Result<u64> {
    let byte = u64::from(bytes.try_get_u8()?);
    Ok(if byte < 0x80 { byte } else { (byte & 0x7f) | (get_varint(bytes)? << 7) })
}
