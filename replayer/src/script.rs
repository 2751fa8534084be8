//! A scenario that has been read and checked.

use std::io::{self, Read};
use std::path::Path;

use sim_core::Config;

use crate::check::check;
use crate::error::ScenarioError;
use crate::format::{File, Source, setting};

#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    pub file: File,
    pub(crate) source: Source,
    /// The cluster that it asks for.
    pub(crate) config: Config,
}

impl Script {
    pub(crate) fn new(name: &str, source: Source) -> Result<Self, ScenarioError> {
        let (config, file) = source.read(|file| Ok((check(&file)?, file)))?;
        Ok(Self { name: name.to_owned(), file, source, config })
    }

    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, ScenarioError> {
        let path = path.as_ref();
        let shown = path.display().to_string();
        let limit = Source::MAX_BYTES as u64 + 1;
        let text = std::fs::File::open(path)
            .and_then(|file| io::read_to_string(file.take(limit)))
            .map_err(|error| ScenarioError::Invalid(format!("cannot read {shown}: {error}")))?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        Self::new(&name, Source::new(shown, &text))
    }

    /// As it was written.
    pub fn text(&self) -> &str {
        &self.source.text
    }

    /// Sets a broker setting, over the file's own.
    pub fn set(mut self, name: &str, value: &str) -> Result<Self, ScenarioError> {
        let set = self.config.settings.set(name, &setting(name, value));
        set.map_err(|why| ScenarioError::Invalid(why.to_string()))?;
        Ok(self)
    }
}
