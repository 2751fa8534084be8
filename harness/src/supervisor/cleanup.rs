//! What must not outlive us, even when a signal ends the process and no destructor runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io, process};

use tempfile::TempDir;

use crate::unix::{ProcessGroup, on_signal};

/// Only process groups and folders that this process made are ever in here.
pub(super) struct Owned {
    watching: bool,
    pub groups: BTreeSet<ProcessGroup>,
    folders: BTreeSet<PathBuf>,
}

static OWNED: Mutex<Owned> =
    Mutex::new(Owned { watching: false, groups: BTreeSet::new(), folders: BTreeSet::new() });

/// Hold this while making a thing and listing it, so that no signal is handled in between.
pub(super) fn owned() -> MutexGuard<'static, Owned> {
    OWNED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Owned {
    /// From now on a signal cleans up before it ends the process.
    pub fn watch_signals(&mut self) -> io::Result<()> {
        if !self.watching {
            on_signal(|status| owned().clean_up_and_exit(status))?;
            self.watching = true;
        }
        Ok(())
    }

    fn clean_up_and_exit(&self, status: i32) -> ! {
        self.groups.iter().for_each(|group| group.kill());
        for folder in &self.folders {
            let _ = fs::remove_dir_all(folder);
        }
        process::exit(status)
    }
}

/// A new, empty folder that is removed when this is dropped or a signal ends the process.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut owned = owned();
        owned.watch_signals()?;
        let folder = TempDir::with_prefix("fencepost-")?;
        owned.folders.insert(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        owned().folders.remove(self.path());
    }
}
