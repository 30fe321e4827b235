//! The agent: what the model is told, and what its calls do to the project.
//!
//! Every turn is added to a journal as it happens. Folding the journal gives back the conversation and the staged files.

mod arguments;
mod briefing;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

pub(crate) use arguments::ArgumentScanner;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chat::{Context, messages};
use crate::error::{Error, Result};
use crate::id::{GenerationId, MessageId, VersionId};
use crate::model::{Block, Call, Finish, Prompt, ToolResult, ToolSpec, Turn};
use crate::protocol::Generation;
use crate::settings::AgentLimits;
use crate::source::{Edit, Workspace};
use crate::store::{Kind, Order, Record, Span, Store, child_key};
use crate::text;
use crate::tools::{self, Done, Tool};

const HISTORY_MESSAGES: usize = 20;
const CUT_OFF: &str =
    "Your reply was cut off by the output limit. Go on from where it stopped, in smaller pieces.";

#[derive(Debug)]
pub(crate) struct Agent {
    generation: GenerationId,
    system: String,
    tools: Rc<[ToolSpec]>,
    turns: Vec<Rc<Turn>>,
    /// The version that `workspace` is staged over, which a merge moves on.
    base: Option<VersionId>,
    has_merged: bool,
    workspace: Workspace,
    /// The calls of the last step that have no result yet.
    pending: VecDeque<Rc<Call>>,
    call_ids: BTreeSet<String>,
    /// The number of the journal's last entry.
    entries: u32,
    fumbles: Fumbles,
}

/// A turn of the conversation, what it did to the staged files, or both.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct JournalEntry {
    number: u32,
    turn: Option<Rc<Turn>>,
    /// The staged files start again from this version.
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<VersionId>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    edits: Vec<Edit>,
}

impl Record for JournalEntry {
    const KIND: Kind = Kind::Step;
}

/// Counts the steps in a row whose output could not be used.
#[derive(Debug, Default)]
struct Fumbles {
    earlier: u32,
    latest: bool,
}

/// A call that has run.
pub(crate) struct Ran {
    pub journal_entry: u32,
    /// The raw text, if it was not JSON.
    pub arguments: Value,
    /// A failure is the message that the model got.
    pub outcome: Result<Done, String>,
}

impl Agent {
    /// The agent as it was after the journal's last entry, leaving out the first `abandoned` ones.
    pub fn load(
        cx: &mut Context<'_>,
        framework: &str,
        generation: &Generation,
        prompt: MessageId,
        abandoned: u32,
    ) -> Result<Self> {
        let base = cx.tree_of(generation.base_version_id)?;
        let history = messages::before(cx.store, prompt, HISTORY_MESSAGES)?;
        let mut agent = Self {
            generation: generation.id,
            system: briefing::system(framework, generation.configuration.instructions.as_deref()),
            tools: Tool::specs(),
            turns: briefing::opening(history, &generation.prompt, &base),
            base: generation.base_version_id,
            has_merged: false,
            workspace: Workspace::new(base),
            pending: VecDeque::new(),
            call_ids: BTreeSet::new(),
            entries: abandoned,
            fumbles: Fumbles::default(),
        };
        for entry in
            cx.store.list::<JournalEntry>(&Span::children(generation.id.number(), abandoned, usize::MAX))?
        {
            if entry.base.is_some() {
                agent.workspace = Workspace::new(cx.tree_of(entry.base)?);
            }
            entry
                .edits
                .iter()
                .try_for_each(|edit| agent.workspace.apply(edit.clone()))
                .map_err(Error::internal)?;
            agent.fold(entry);
        }
        Ok(agent)
    }

    pub fn journal_length(store: &dyn Store, generation: GenerationId) -> Result<u32> {
        let last = Span { order: Order::Descending, ..Span::children(generation.number(), 0u32, 1) };
        Ok(store.list::<JournalEntry>(&last)?.pop().map_or(0, |entry| entry.number))
    }

    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    pub fn base(&self) -> Option<VersionId> {
        self.base
    }

    pub fn has_merged(&self) -> bool {
        self.has_merged
    }

    pub fn pending_calls(&self) -> impl Iterator<Item = &Call> {
        self.pending.iter().map(Rc::as_ref)
    }

    pub fn next_call(&self) -> Option<Rc<Call>> {
        self.pending.front().cloned()
    }

    /// Whether the model has had the last word.
    pub fn is_done(&self) -> bool {
        self.pending.is_empty() && matches!(self.turns.last().map(Rc::as_ref), Some(Turn::Assistant(_)))
    }

    pub fn fumbles(&self) -> u32 {
        if self.fumbles.latest { self.fumbles.earlier + 1 } else { 0 }
    }

    pub fn prompt(&self, limits: &AgentLimits) -> Prompt {
        Prompt {
            system: self.system.clone(),
            tools: self.tools.clone(),
            turns: self.turns.clone(),
            max_output_tokens: limits.max_output_tokens.0.min(limits.max_tokens.0) as u32,
            cache_key: self.generation.chat_key().to_string(),
        }
    }

    /// Journals a finished step of the model, and returns its text.
    pub fn hear(&mut self, store: &dyn Store, mut blocks: Vec<Block>, finish: Finish) -> Result<String> {
        let mut text = String::new();
        for (index, block) in blocks.iter_mut().enumerate() {
            match block {
                Block::Text(more) => text.push_str(more),
                // Some servers send no id, or the same one every time, and then refuse a history that repeats it.
                Block::Call(call) if call.id.is_empty() || !self.call_ids.insert(call.id.clone()) => {
                    call.id = format!("call_viby_{}_{index}", self.entries + 1);
                }
                Block::Call(_) | Block::Reasoning(_) => {}
            }
        }
        self.fumbles = Fumbles { earlier: self.fumbles(), latest: false };
        self.journal(store, Turn::Assistant(blocks).into())?;
        if finish == Finish::Length && self.is_done() {
            self.insist(store, CUT_OFF)?;
        }
        Ok(text)
    }

    /// Tells the model something on the product's behalf.
    pub fn remind(&mut self, store: &dyn Store, note: &str) -> Result<()> {
        self.journal(store, Turn::User(note.into()).into())
    }

    /// Tells the model that its step will not do, which it may hear only a few times in a row.
    pub fn insist(&mut self, store: &dyn Store, note: &str) -> Result<()> {
        self.fumbles.latest = true;
        self.remind(store, note)
    }

    /// Replaces the staged files with their merge onto a newer version.
    pub fn rebase(
        &mut self,
        store: &dyn Store,
        onto: VersionId,
        merged: Workspace,
        note: Option<String>,
    ) -> Result<()> {
        let (turn, edits) = (note.map(|note| Rc::new(Turn::User(note))), merged.edits().to_vec());
        self.workspace = merged;
        self.journal(store, JournalEntry { turn, base: Some(onto), edits, ..JournalEntry::default() })
    }

    /// Runs the next call. Whatever is wrong with it becomes a result that the model can read.
    pub fn run(&mut self, store: &dyn Store, call: &Call) -> Result<Ran> {
        let json = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
        let (arguments, outcome) = match serde_json::from_str(json) {
            Ok(arguments) => {
                let outcome = Tool::run(&store, &mut self.workspace, &call.name, &arguments);
                (arguments, outcome)
            }
            Err(error) => {
                self.fumbles.latest = true;
                (text::cut(json, 2_000).into(), Err(tools::malformed(&error)))
            }
        };
        let mut outcome = match outcome {
            Err(error) if !error.is_refusal() => return Err(error),
            outcome => outcome.map_err(|refusal| refusal.message),
        };
        let (output, edit) = match &mut outcome {
            Ok(done) => (std::mem::take(&mut done.output), done.edit.take()),
            Err(message) => (tools::refused(message), None),
        };
        let result = ToolResult { call_id: call.id.clone(), output, is_error: outcome.is_err() };
        self.journal(store, JournalEntry { edits: Vec::from_iter(edit), ..Turn::Result(result).into() })?;
        Ok(Ran { journal_entry: self.entries, arguments, outcome })
    }

    fn journal(&mut self, store: &dyn Store, entry: JournalEntry) -> Result<()> {
        let entry = JournalEntry { number: self.entries + 1, ..entry };
        store.write(&child_key(self.generation.number(), entry.number), &entry)?;
        self.fold(entry);
        Ok(())
    }

    fn fold(&mut self, entry: JournalEntry) {
        match entry.turn.as_deref() {
            Some(Turn::Assistant(blocks)) => {
                for block in blocks {
                    if let Block::Call(call) = block {
                        self.call_ids.insert(call.id.clone());
                        self.pending.push_back(Rc::new(call.clone()));
                    }
                }
            }
            Some(Turn::Result(_)) => drop(self.pending.pop_front()),
            Some(Turn::User(_)) | None => {}
        }
        self.has_merged |= entry.base.is_some();
        self.base = entry.base.or(self.base);
        self.entries = entry.number;
        self.turns.extend(entry.turn);
    }
}

impl From<Turn> for JournalEntry {
    fn from(turn: Turn) -> Self {
        Self { turn: Some(Rc::new(turn)), ..Self::default() }
    }
}
