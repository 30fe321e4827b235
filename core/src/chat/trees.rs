//! The files of each version, stored as what changed since another version.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::source::{Delta, Edit, Tree};
use crate::store::{Kind, Record, Store, key};

/// The trees kept in memory: enough for the latest version, its parent and a generation's base.
const CACHED: usize = 3;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct TreeRecord {
    /// The number of the version that `files` is relative to. With none, `files` is the whole tree.
    base: Option<u32>,
    files: Delta,
    /// The edits that made this version, as they were asked for.
    pub edits: Vec<Edit>,
}

impl Record for TreeRecord {
    const KIND: Kind = Kind::Tree;
}

#[derive(Default)]
pub(super) struct Trees(VecDeque<Loaded>);

#[derive(Clone, Default)]
pub(super) struct Loaded {
    version: u32,
    pub tree: Tree,
    /// How many records and entries lie between this tree and the last whole one.
    distance: usize,
}

impl Trees {
    pub fn load(&mut self, store: &dyn Store, version: u32) -> Result<Loaded> {
        let (mut records, mut next) = (Vec::new(), Some(version));
        let mut loaded = loop {
            let Some(number) = next else { break Loaded::default() };
            if let Some(cached) = self.0.iter().find(|cached| cached.version == number) {
                break cached.clone();
            }
            let record: TreeRecord = store.require(&key(number))?;
            next = record.base;
            records.push(record);
        };
        for record in records.into_iter().rev() {
            loaded.distance += record.base.map_or(0, |_| 1 + record.files.0.len());
            loaded.tree.patch(record.files);
        }
        loaded.version = version;
        self.remember(loaded.clone());
        Ok(loaded)
    }

    /// Stores a version's tree, given how it differs from the version numbered `base`.
    pub fn save(
        &mut self,
        store: &dyn Store,
        version: u32,
        tree: Tree,
        base: Option<(u32, Delta)>,
        edits: Vec<Edit>,
    ) -> Result<()> {
        let mut distance = 0;
        if let Some((base, delta)) = &base {
            distance = self.load(store, *base)?.distance + 1 + delta.0.len();
        }
        // A whole tree now and then bounds the cost of loading one, and adds little to the cost of a change.
        let record = match base.filter(|_| distance <= (2 * tree.len()).clamp(512, 2_048)) {
            Some((base, files)) => TreeRecord { base: Some(base), files, edits },
            None => TreeRecord { base: None, files: tree.snapshot(), edits },
        };
        store.write(&key(version), &record)?;
        self.remember(Loaded { version, tree, distance: record.base.map_or(0, |_| distance) });
        Ok(())
    }

    fn remember(&mut self, loaded: Loaded) {
        self.0.retain(|cached| cached.version != loaded.version);
        self.0.push_front(loaded);
        self.0.truncate(CACHED);
    }
}
