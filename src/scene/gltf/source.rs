//! An open file: its JSON, the bytes behind it, and what has looked wrong so far.

use super::buffers::Buffers;
use super::schema::Document;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

pub struct Source {
    pub document: Arc<Document>,
    pub buffers: Buffers,
    warnings: Mutex<BTreeSet<String>>,
}

impl Source {
    pub fn new(document: Arc<Document>, buffers: Buffers) -> Self {
        Self { document, buffers, warnings: Mutex::default() }
    }

    pub fn warn(&self, warning: String) {
        self.warnings().insert(warning);
    }

    pub fn warnings(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.warnings.lock().expect("nothing panics while holding the warnings")
    }
}
