//! One chat as a state machine: requests, model events and time go in; replies and effects come out.
//!
//! The caller runs each method inside one storage transaction and performs the effects after it has committed.
//! A [`Chat`] is only a cache of its store. After an error that is not a refusal, drop it and open another.

mod commits;
mod context;
mod diffs;
pub(crate) mod feed;
mod imports;
mod lifecycle;
mod listing;
pub(crate) mod log;
pub(crate) mod messages;
mod prompts;
mod record;
mod reply;
mod request;
mod serve;
mod trees;
pub(crate) mod versions;

use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) use context::Context;
pub use imports::Export;
pub use listing::Listing;
pub use log::{Frames, Topic, catch_up};
pub use record::ChatRecord;
pub use reply::Reply;
pub use request::{EntryDetail, Request, Supplies};

use crate::access::Ticket;
use crate::error::Result;
pub use crate::generation::Pace;
use crate::generation::{GenerationRecord, Run};
use crate::id::GenerationId;
use crate::model::{Model, ModelEvent, Prompt};
use crate::settings::Settings;
use crate::store::Store;
use crate::time::Timestamp;

pub struct Chat {
    memory: context::Memory,
    runs: Runs,
}

/// The generations that are queued or running.
type Runs = BTreeMap<GenerationId, Run>;

/// One request to a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallId {
    pub generation: GenerationId,
    pub(crate) nonce: u64,
}

#[derive(Debug)]
pub enum Input {
    /// Asked for by [`Effect::Proceed`].
    Proceed(GenerationId),
    Model(CallId, Vec<ModelEvent>),
    /// Time has reached [`Chat::next_wake`].
    Tick,
}

#[derive(Debug)]
pub enum Effect {
    /// Send these to the topic's subscribers.
    Publish(Topic, Frames),
    /// Feed [`Input::Proceed`] back in, as a transaction of its own.
    Proceed(GenerationId),
    CallModel(CallId, Rc<Model>, Prompt),
    AbortModel(CallId),
    /// A generation has ended, so its owner may start another.
    Release(Ticket),
}

impl Chat {
    /// Notes that the active generations were interrupted, and says whether there are any.
    ///
    /// This must be on disk before [`Chat::open`]: recovery may be the very thing that crashes the process.
    pub fn count_restart(store: &dyn Store) -> Result<bool> {
        let active = ChatRecord::read(store)?.map(|chat| chat.active).unwrap_or_default();
        active
            .iter()
            .try_for_each(|id| GenerationRecord::find(store, Some(*id))?.count_interruption(store))?;
        Ok(!active.is_empty())
    }

    /// Loads a chat, which need not exist yet, and picks up the generations that were interrupted.
    pub fn open(
        settings: Rc<Settings>,
        seed: u64,
        store: &dyn Store,
        now: Timestamp,
    ) -> Result<(Self, Vec<Effect>)> {
        let mut memory = context::Memory::new(settings, seed);
        let mut cx = Context::new(&mut memory, store, now);
        let mut runs = Runs::new();
        for id in ChatRecord::read(store)?.map(|chat| chat.active).unwrap_or_default() {
            runs.insert(id, Run::recover(&mut cx, id)?);
        }
        let effects = settle(cx, &mut runs)?;
        Ok((Self { memory, runs }, effects))
    }

    /// Answers a request. If it is refused, the transaction must be rolled back.
    pub fn serve(
        &mut self,
        store: &dyn Store,
        now: Timestamp,
        request: &Request,
        supplies: &Supplies<'_>,
    ) -> Result<(Reply, Vec<Effect>)> {
        let mut cx = Context::new(&mut self.memory, store, now);
        let reply = serve::serve(&mut cx, &mut self.runs, request, supplies)?;
        Ok((reply, settle(cx, &mut self.runs)?))
    }

    /// The version that a request to fork it names, for the new chat to copy.
    pub fn export(&mut self, store: &dyn Store, now: Timestamp, request: &Request) -> Result<Export> {
        imports::export(&mut Context::new(&mut self.memory, store, now), request)
    }

    pub fn handle(&mut self, store: &dyn Store, now: Timestamp, input: Input) -> Result<Vec<Effect>> {
        let mut cx = Context::new(&mut self.memory, store, now);
        match input {
            Input::Proceed(id) => self.runs.get_mut(&id).map_or(Ok(()), |run| run.proceed(&mut cx))?,
            Input::Model(call, events) => {
                self.runs.get_mut(&call.generation).map_or(Ok(()), |run| run.hear(&mut cx, call, events))?;
            }
            Input::Tick => self.runs.values_mut().try_for_each(|run| run.tick(&mut cx))?,
        }
        settle(cx, &mut self.runs)
    }

    /// When to send [`Input::Tick`]. It is `None` only while no generation is active.
    pub fn next_wake(&self) -> Option<Timestamp> {
        self.runs.values().map(Run::next_wake).min()
    }

    pub fn holds(&self, ticket: Ticket) -> bool {
        self.runs.values().any(|run| run.ticket() == ticket)
    }
}

/// Ends a transaction: stores the events that it made, and forgets the runs that it ended.
fn settle(mut cx: Context<'_>, runs: &mut Runs) -> Result<Vec<Effect>> {
    // Subscribers hear of a step before its effects begin.
    let later = std::mem::take(&mut cx.effects);
    runs.values_mut().try_for_each(|run| run.flush(&mut cx))?;
    runs.retain(|_, run| run.is_active());
    cx.effects.extend(later);
    Ok(cx.effects)
}
