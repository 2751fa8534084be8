//! Consumer groups and their offsets.

#[derive(Debug, Default)]
pub(crate) struct Groups {}
