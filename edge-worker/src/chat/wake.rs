//! Time. A timer serves a live object; the alarm is for one that has been evicted or has crashed.

use std::cell::Cell;
use std::rc::Rc;

use tokio::sync::Notify;
use viby_core::chat::{Chat, ChatRecord, Input};
use viby_core::error::Result;
use viby_core::time::Timestamp;

use super::Object;
use crate::platform::{log, now, spawn, within};

/// The longest that an interrupted generation, or an uncopied record, waits for the alarm.
const WATCHDOG_MS: u64 = 5_000;
const HEARTBEAT_MS: u64 = 5_000;
/// Leaves a host's own purge, which reports a count, the first chance.
const PURGE_GRACE_MS: u64 = 60_000;

#[derive(Default)]
pub struct Wake {
    alarm: Cell<Option<Timestamp>>,
    /// When the timer fires, while it runs.
    timer: Cell<Option<Timestamp>>,
    sooner: Notify,
}

impl Object {
    /// Follows each transaction with no await between them, so that the alarm commits with it.
    pub(super) fn plan_wakes(self: &Rc<Self>) -> Result<()> {
        self.keep_time();
        if self.next_wake().is_some() || self.store.has_uncopied()? {
            self.watch()?;
        }
        if self.store.changed.take() {
            self.copy_soon();
        }
        Ok(())
    }

    pub(super) fn watch(&self) -> Result<()> {
        self.ring_by(now().plus(WATCHDOG_MS))
    }

    pub(super) async fn on_alarm(self: &Rc<Self>) -> Result<()> {
        self.wake.alarm.set(None);
        let outcome = self.do_what_is_due().await;
        // The runtime stops retrying an alarm that fails, and this must not stop.
        if outcome.is_err() {
            self.ring_by(now().plus(self.outbox.pause_ms()))?;
        }
        outcome
    }

    async fn do_what_is_due(self: &Rc<Self>) -> Result<()> {
        let Some(chat) = ChatRecord::read(&self.store)? else { return self.erase_leftovers().await };
        if chat.is_expired(Timestamp(now().0.saturating_sub_unsigned(PURGE_GRACE_MS))) {
            return self.purge().await.map(drop);
        }
        let filling = self.filling.lock().await;
        self.open().await?;
        drop(filling);
        if self.next_wake().is_some() {
            self.watch()?;
        }
        chat.purge_after().map_or(Ok(()), |after| self.ring_by(after.plus(PURGE_GRACE_MS)))?;
        self.copy_all().await
    }

    /// Setting an alarm is a write, so one that rings soon enough is left alone.
    fn ring_by(&self, at: Timestamp) -> Result<()> {
        if self.wake.alarm.get().is_none_or(|armed| at < armed) {
            self.store.sqlite.set_alarm(at)?;
            self.wake.alarm.set(Some(at));
        }
        Ok(())
    }

    /// Erasing the store also removes its alarm.
    pub(super) async fn erase(&self) -> Result<()> {
        self.wake.alarm.set(None);
        self.store.erase().await
    }

    fn next_wake(&self) -> Option<Timestamp> {
        self.chat.borrow().as_ref().and_then(Chat::next_wake)
    }

    /// The timer runs while a generation is active or anyone is subscribed.
    fn next_timer(&self, heartbeat: Timestamp) -> Option<Timestamp> {
        self.next_wake().map(|at| at.min(heartbeat)).or((!self.subscribers.is_empty()).then_some(heartbeat))
    }

    pub(super) fn keep_time(self: &Rc<Self>) {
        match (self.next_timer(now().plus(HEARTBEAT_MS)), self.wake.timer.get()) {
            (Some(at), None) => self.start_timer(at),
            (Some(at), Some(armed)) if at < armed => self.wake.sooner.notify_one(),
            _ => {}
        }
    }

    fn start_timer(self: &Rc<Self>, at: Timestamp) {
        self.wake.timer.set(Some(at));
        let object = self.clone();
        spawn(async move {
            let mut heartbeat = now().plus(HEARTBEAT_MS);
            while let Some(at) = object.next_timer(heartbeat) {
                object.wake.timer.set(Some(at));
                within(at.since(now()), object.wake.sooner.notified()).await;
                if now() >= heartbeat {
                    object.subscribers.heartbeat();
                    heartbeat = now().plus(HEARTBEAT_MS);
                }
                if object.next_wake().is_some_and(|at| at <= now()) {
                    log(object.feed(Input::Tick));
                }
            }
            object.wake.timer.set(None);
            Ok(())
        });
    }
}
