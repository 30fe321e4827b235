//! How an attempt ends.

use super::run::{Phase, Run};
use crate::chat::messages::{self, LoosePart};
use crate::chat::versions::{self, Files, Label, counted};
use crate::chat::{ChatRecord, Context, Effect, feed};
use crate::error::Result;
use crate::id::{PartId, VersionId};
use crate::protocol::{EventKind, News, Origin, PartContent, PartErrorCode, Progress, Role, Status};
use crate::text;

const MAX_ERROR_LENGTH: usize = 10_000;
const MAX_SUMMARY_LENGTH: usize = 2_000;
const MAX_TITLE_LENGTH: usize = 60;

pub(super) enum Ending {
    Succeeded(Option<VersionId>),
    Failed(String),
    Cancelled(String),
}

impl Run {
    /// Commits the staged files, if they differ from the base, and answers the prompt with the model's last words.
    pub(super) fn succeed(
        &mut self,
        cx: &mut Context<'_>,
        mut chat: ChatRecord,
        last_words: String,
    ) -> Result<()> {
        let changed = self.agent.workspace().delta().0.len();
        if changed > 0 && self.agent.workspace().tree().is_empty() {
            self.agent.remind(cx.store, "The project is empty now. It needs at least one file.")?;
            return self.fail(cx, "The model deleted every file, and a project cannot be empty.".into());
        }
        let mut parts = self.log.trace.completed();
        let mut summary = last_words.trim().to_owned();
        if summary.is_empty() {
            summary = format!("Changed {}.", counted(changed, "file"));
            parts.push(self.loose_part(cx, PartContent::Text { text: summary.clone() }));
        }
        let Progress { input_tokens, output_tokens, total_tokens, .. } = self.generation().progress;
        let duration_ms = cx.now.since(self.began);
        parts.push(
            self.loose_part(
                cx,
                PartContent::Usage { input_tokens, output_tokens, total_tokens, duration_ms },
            ),
        );

        if changed > 0 {
            self.record.version = Some(self.commit(cx, &mut chat, &summary)?);
        }
        let id = self.generation().id;
        self.record.reply_message =
            Some(messages::append(cx, &mut chat, id, Role::Assistant, summary, parts)?);
        self.end_in(cx, chat, Ending::Succeeded(self.record.version))
    }

    pub(super) fn end(&mut self, cx: &mut Context<'_>, ending: Ending) -> Result<()> {
        self.end_in(cx, ChatRecord::require(cx.store)?, ending)
    }

    fn end_in(&mut self, cx: &mut Context<'_>, mut chat: ChatRecord, ending: Ending) -> Result<()> {
        let number = self.generation().attempt_count;
        let (status, error, events) = match ending {
            Ending::Succeeded(version_id) => {
                let events = [
                    EventKind::AttemptSucceeded { number, version_id },
                    EventKind::GenerationSucceeded { version_id },
                ];
                (Status::Succeeded, None, events)
            }
            Ending::Failed(error) => {
                let error = || text::cut(&error, MAX_ERROR_LENGTH).to_owned();
                let events = [
                    EventKind::AttemptFailed { number, error: error() },
                    EventKind::GenerationFailed { error: error() },
                ];
                (Status::Failed, Some(error()), events)
            }
            Ending::Cancelled(reason) => {
                let attempt = EventKind::AttemptCancelled { number, reason: reason.clone() };
                (
                    Status::Cancelled,
                    Some(reason.clone()),
                    [attempt, EventKind::GenerationCancelled { reason }],
                )
            }
        };
        self.enter(cx, Phase::Ready);
        self.log.fail_open_parts(cx, PartErrorCode::GenerationFailed, error.as_deref().unwrap_or_default());
        for event in events {
            self.log.emit(cx, event);
        }

        let progress = &mut self.record.generation.progress;
        (progress.status, progress.error, progress.completed_at) = (status, error, Some(cx.now));
        self.record.final_cursor = Some(self.log.cursor());
        self.record.save(cx.store)?;
        cx.effects.push(Effect::Release(self.record.ticket));
        let generation_id = self.generation().id;
        chat.active.retain(|id| *id != generation_id);
        chat.save(cx)?;
        feed::announce(cx, &chat, News::GenerationEnded { generation_id, status })
    }

    fn commit(&self, cx: &mut Context<'_>, chat: &mut ChatRecord, summary: &str) -> Result<VersionId> {
        let (generation, workspace) = (self.generation(), self.agent.workspace());
        let (title, files) = match self.agent.base() {
            Some(base) => {
                (versions::find(cx.store, Some(base))?.title, Files::Staged(base.number(), workspace))
            }
            None if chat.titled => (chat.chat.title.clone(), Files::Whole(workspace.tree().clone())),
            None => (title(&generation.prompt), Files::Whole(workspace.tree().clone())),
        };
        if !std::mem::replace(&mut chat.titled, true) {
            chat.chat.title.clone_from(&title);
            feed::announce(cx, chat, News::ChatUpdated { chat: chat.chat.clone() })?;
        }
        let label = Label {
            origin: Origin::Generated,
            parent: self.agent.base(),
            generation: Some(generation.id),
            title,
            summary: text::cut(summary, MAX_SUMMARY_LENGTH).into(),
        };
        Ok(versions::commit(cx, chat, label, files)?.id)
    }

    fn loose_part(&self, cx: &mut Context<'_>, content: PartContent) -> LoosePart {
        let id = PartId::new(self.generation().id.chat_key(), cx.random.u64(..));
        LoosePart { id, attempt: Some(self.log.attempt), content, created_at: cx.now }
    }
}

/// The prompt's opening words, which costs no request to the model.
fn title(prompt: &str) -> String {
    let line = prompt.lines().next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    let sentence = line.split_once(". ").map_or(line.as_str(), |(first, _)| first);
    let short = match text::cut(sentence, MAX_TITLE_LENGTH) {
        whole if whole.len() == sentence.len() => whole,
        cut => cut.rsplit_once(' ').map_or(cut, |(words, _)| words),
    };
    let bare = short.trim_end_matches(['.', ',', ':', ';']);
    if bare.is_empty() { short } else { bare }.into()
}
