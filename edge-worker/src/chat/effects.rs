//! Runs the chat's state machine in transactions, and does what it asks for.

use std::collections::VecDeque;
use std::rc::Rc;

use viby_core::access::Ticket;
use viby_core::chat::{Chat, ChatRecord, Effect, Input};
use viby_core::error::{Error, Result};
use viby_core::store::Store;
use viby_core::time::Timestamp;

use super::Object;
use crate::calls::{UserCall, ask_user};
use crate::config::settings;
use crate::platform::{now, random, spawn};

impl Object {
    /// Builds the state machine from the store, which restarts any generation that was interrupted.
    /// The caller holds `filling`.
    pub(super) async fn open(self: &Rc<Self>) -> Result<()> {
        if self.chat.borrow().is_some() {
            return Ok(());
        }
        if self.store.transaction(|| Chat::count_restart(&self.store))? {
            self.store.sqlite.sync().await?;
        }
        let (settings, seed) = (settings()?, u64::from_le_bytes(random()?));
        let (chat, effects) = self.store.transaction(|| Chat::open(settings, seed, &self.store, now()))?;
        self.chat.replace(Some(chat));
        self.perform(effects)
    }

    pub(super) fn transact<T>(
        self: &Rc<Self>,
        work: impl FnOnce(&mut Chat, &dyn Store, Timestamp) -> Result<(T, Vec<Effect>)>,
    ) -> Result<T> {
        let (value, effects) = self.commit(work)?;
        self.perform(effects).map(|()| value)
    }

    pub(super) fn feed(self: &Rc<Self>, input: Input) -> Result<()> {
        self.transact(|chat, store, now| Ok(((), chat.handle(store, now, input)?)))
    }

    /// Forgets everything that is not stored. The next request or alarm starts again from the store.
    pub(super) fn reset(&self) {
        self.chat.replace(None);
        self.subscribers.disconnect_all();
        self.model_calls.take().into_values().for_each(|call| call.abort());
    }

    fn commit<T>(&self, work: impl FnOnce(&mut Chat, &dyn Store, Timestamp) -> Result<T>) -> Result<T> {
        let outcome = match self.chat.borrow_mut().as_mut() {
            Some(chat) => self.store.transaction(|| work(chat, &self.store, now())),
            None => Err(Error::unavailable("the chat was reset while a request waited")),
        };
        if outcome.as_ref().is_err_and(|error| !error.is_refusal()) {
            self.reset();
        }
        outcome
    }

    fn perform(self: &Rc<Self>, effects: Vec<Effect>) -> Result<()> {
        let mut effects = VecDeque::from(effects);
        let mut drain = || {
            while let Some(effect) = effects.pop_front() {
                match effect {
                    Effect::Publish(topic, frames) => self.subscribers.publish(topic, &frames),
                    Effect::Proceed(id) => effects
                        .extend(self.commit(|chat, store, now| chat.handle(store, now, Input::Proceed(id)))?),
                    Effect::CallModel(call, model, prompt) => self.call_model(call, model, &prompt)?,
                    Effect::AbortModel(call) => {
                        self.model_calls.borrow_mut().remove(&call).iter().for_each(|call| call.abort())
                    }
                    Effect::Release(ticket) => self.release(ticket)?,
                }
            }
            Ok(())
        };
        let outcome = drain().inspect_err(|_| self.reset());
        self.plan_wakes().and(outcome)
    }

    /// A client lists its chats as soon as a generation ends, so this is also the moment to copy.
    fn release(self: &Rc<Self>, ticket: Ticket) -> Result<()> {
        let object = self.clone();
        spawn(async move { object.copy_all().await });
        if let Some(chat) = ChatRecord::read(&self.store)? {
            spawn(async move { ask_user(&chat.scope, &UserCall::ReturnTicket(ticket)).await });
        }
        Ok(())
    }
}
