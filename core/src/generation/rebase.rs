//! A generation whose chat moved on while it ran.

use super::Run;
use crate::chat::{ChatRecord, Context, versions};
use crate::error::Result;
use crate::source::{Conflict, ConflictKind, Resolution, Side, Texts, has_markers, merge};

const CLASH: &str = "The project was changed while you worked, and your changes have been merged with that. \
    These files need you. Keep what the other change meant to do, and fit yours around it.";
const MARKED: &str =
    "both of you changed the same lines. Read it and edit out the conflict markers; \"ours\" is yours";

impl Run {
    /// Merges the staged files onto the latest version. It returns `false` if the model has more to do first.
    pub(super) fn catch_up(&mut self, cx: &mut Context<'_>, chat: &ChatRecord) -> Result<bool> {
        let mut unresolved = Vec::new();
        let staged = self.agent.workspace();
        for (path, file) in staged.delta().0.into_iter().filter(|_| self.agent.has_merged()) {
            let is_marked = |file: &_| cx.store.text(file).map(|text| has_markers(&text));
            let had_markers = staged
                .base()
                .get(&path)
                .filter(|file| file.has_lines())
                .map_or(Ok(false), |file| is_marked(file))?;
            if !had_markers
                && file.filter(|file| file.has_lines()).map_or(Ok(false), |file| is_marked(&file))?
            {
                unresolved.push(format!("- {path}: {MARKED}."));
            }
        }
        if !unresolved.is_empty() {
            self.agent.insist(cx.store, &format!("Conflict markers remain.\n{}", unresolved.join("\n")))?;
            return Ok(false);
        }

        let latest = versions::latest(cx.store, chat)?.filter(|_| self.record.follows_latest);
        let Some(latest) = latest.filter(|latest| Some(latest.id) != self.agent.base()) else {
            return Ok(true);
        };
        let (theirs, mut notes) = (cx.tree(latest.number)?, Vec::new());
        // Whatever cannot show both sides in one text goes to the person, and the model is told.
        let mut resolve = |conflict: &Conflict| {
            notes.push(format!(
                "- {}: {}.",
                conflict.theirs.as_ref().map_or(&conflict.path, |theirs| &theirs.path),
                explain(conflict)
            ));
            Some(conflict.marked.clone().map_or(Resolution::Take(Side::Theirs), Resolution::Text))
        };
        let merged = merge(staged.base(), staged.tree(), &theirs, &cx.store, &mut resolve)?;
        let note = (!notes.is_empty()).then(|| format!("{CLASH}\n{}", notes.join("\n")));
        self.agent.rebase(cx.store, latest.id, merged.workspace, note.clone())?;
        Ok(note.is_none())
    }
}

fn explain(conflict: &Conflict) -> String {
    match (conflict.kind, &conflict.ours, &conflict.theirs) {
        _ if conflict.marked.is_some() => MARKED.into(),
        (ConflictKind::Deleted, None, _) => {
            "you deleted it, but it was changed meanwhile, so it was kept".into()
        }
        (ConflictKind::Deleted, ..) => "you changed it, but it was deleted meanwhile, so it is gone".into(),
        (ConflictKind::Moved, ..) => {
            format!("you moved it to {}, but it was moved here meanwhile", conflict.path)
        }
        (ConflictKind::Path, ..) => format!("it is in the way of your {}, which was left out", conflict.path),
        _ => {
            "it was changed meanwhile and cannot be merged by line, so your change to it was left out".into()
        }
    }
}
