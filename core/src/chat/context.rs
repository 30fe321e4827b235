use std::rc::Rc;

use super::Effect;
use super::trees::Trees;
use crate::error::Result;
use crate::id::VersionId;
use crate::settings::Settings;
use crate::source::Tree;
use crate::store::Store;
use crate::time::Timestamp;

/// What outlives a transaction, besides the runs.
pub(super) struct Memory {
    settings: Rc<Settings>,
    random: fastrand::Rng,
    trees: Trees,
}

/// One transaction: its storage, its instant, and the effects that it has asked for.
pub(crate) struct Context<'a> {
    pub store: &'a dyn Store,
    pub now: Timestamp,
    pub settings: &'a Settings,
    pub random: &'a mut fastrand::Rng,
    pub effects: Vec<Effect>,
    pub(super) trees: &'a mut Trees,
}

impl Memory {
    pub fn new(settings: Rc<Settings>, seed: u64) -> Self {
        Self { settings, random: fastrand::Rng::with_seed(seed), trees: Trees::default() }
    }
}

impl<'a> Context<'a> {
    pub(super) fn new(memory: &'a mut Memory, store: &'a dyn Store, now: Timestamp) -> Self {
        let Memory { settings, random, trees } = memory;
        Self { store, now, settings, random, effects: Vec::new(), trees }
    }

    /// The second half of the id of the thing with this number.
    pub fn tail(&mut self, number: u32) -> u64 {
        u64::from(self.random.u32(..)) << 32 | u64::from(number)
    }

    /// The files of the version with this number.
    pub fn tree(&mut self, version: u32) -> Result<Tree> {
        Ok(self.trees.load(self.store, version)?.tree)
    }

    /// With no version, there are no files.
    pub fn tree_of(&mut self, version: Option<VersionId>) -> Result<Tree> {
        version.map_or(Ok(Tree::default()), |id| self.tree(id.number()))
    }
}
