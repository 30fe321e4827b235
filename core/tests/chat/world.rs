//! A shell around one chat, as the Durable Object is, in which a test takes each step by hand.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use serde_json::{Value, json};
use viby_core::access::{Scope, Ticket};
use viby_core::chat::{CallId, Chat, Effect, Frames, Input, Reply, Request, Supplies, Topic, catch_up};
use viby_core::error::{Error, Result};
use viby_core::id::{ChatId, GenerationId};
use viby_core::model::{Block, Finish, ModelEvent, Prompt};
use viby_core::protocol::{Cursor, Target};
use viby_core::settings::{Options, Settings};
use viby_core::time::Timestamp;

use crate::script::{assert_paired, outputs, step, steps_taken, text};
use crate::store::MemoryStore;

pub struct World {
    pub store: MemoryStore,
    pub now: Timestamp,
    /// Every request to the model, and the one that it is answering.
    pub prompts: Vec<Prompt>,
    pub call: Option<CallId>,
    /// What a subscriber to the latest generation has received.
    pub events: Vec<Value>,
    pub crashes: usize,
    pub proceeding: VecDeque<GenerationId>,
    generation: Option<GenerationId>,
    pub settings: Rc<Settings>,
    chat: Option<Chat>,
    requests: usize,
}

pub const CHAT: &str = "/chats/07070707-0707-4707-8707-070707070707";

impl World {
    /// `agent` is the option of that name.
    pub fn new(agent: Value) -> Self {
        let options = json!({ "model": { "id": "openai-compatible/scripted", "baseUrl": "http://model.invalid" }, "agent": agent });
        Self {
            store: MemoryStore::default(),
            now: Timestamp(1_800_000_000_000),
            prompts: Vec::new(),
            call: None,
            events: Vec::new(),
            crashes: 0,
            proceeding: VecDeque::new(),
            generation: None,
            settings: Rc::new(Settings::new(Options::parse(&options.to_string()).unwrap(), &|_| None)),
            chat: None,
            requests: 0,
        }
    }

    /// A chat that was imported with these files. Those named `locked*` are locked.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let mut world = Self::new(json!({}));
        let file = |(path, content): &(&str, &str)| json!({ "path": path, "content": content, "locked": path.starts_with("locked") });
        world.post(
            "/chats/imports",
            json!({ "source": { "type": "files", "files": files.iter().map(file).collect::<Value>() } }),
        );
        world
    }

    pub fn get(&mut self, path: &str) -> Value {
        self.request("GET", path, Value::Null).unwrap()
    }

    pub fn post(&mut self, path: &str, body: Value) -> Value {
        self.request("POST", path, body).unwrap()
    }

    /// Like the real client, it sends a request again under the same key until it is answered.
    pub fn request(&mut self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.requests += 1;
        self.keyed_request(method, path, body, &self.requests.to_string())
    }

    pub fn keyed_request(&mut self, method: &str, path: &str, body: Value, key: &str) -> Result<Value> {
        let (path, query) = path.split_once('?').unwrap_or((path, ""));
        let scope = Scope { tenant_id: "tenant".into(), user_id: "user".into() };
        let header = |name: &str| (name == "idempotency-key").then(|| key.into());
        let mut request = Request::new(scope, Target::resolve(method, path)?, method, query, &header)?;
        request.new_chat = request.target.operation.creates_chat().then(|| ChatId::from_random([7; 16]));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let supplies = Supplies { body: body.as_bytes(), ticket: Some(Ticket(1)), export: None };
        let json = loop {
            match self.transact(|chat, store, now| chat.serve(store, now, &request, &supplies)) {
                Err(error) if error.is_refusal() => return Err(error),
                Err(_) => {}
                Ok(Reply::Json(json)) => break json,
                Ok(Reply::Listing(mut listing)) => {
                    let mut json = listing.next_piece(&self.store)?;
                    while !listing.is_finished() {
                        json.extend(listing.next_piece(&self.store)?);
                    }
                    break json;
                }
                Ok(other) => panic!("{other:?} is not JSON"),
            }
        };
        Ok(serde_json::from_slice(&json)?)
    }

    /// Sends a prompt, subscribes to its events, and returns its path.
    pub fn prompt(&mut self, prompt: &str) -> String {
        let exists = self.request("GET", CHAT, Value::Null).is_ok();
        let reply = self.post(
            &if exists { format!("{CHAT}/messages") } else { "/chats".into() },
            json!({ "prompt": prompt }),
        );
        let id = reply["generation"]["id"].as_str().unwrap();
        (self.generation, self.events) = (GenerationId::parse(id), Vec::new());
        self.reconnect();
        format!("/generations/{id}")
    }

    /// Runs a prompt whose model takes these steps and then says that it is done. Returns what the tools answered.
    pub fn run(&mut self, steps: Vec<Vec<Block>>) -> Vec<String> {
        self.prompt("Go.");
        self.converse(|prompt| {
            step(steps.get(steps_taken(prompt)).cloned().unwrap_or(vec![text("Done.")]), Finish::Stop)
        });
        outputs(self.prompts.last().unwrap())
    }

    /// Answers each request to the model, and lets time pass when there is none, until no generation is active.
    pub fn converse(&mut self, mut model: impl FnMut(&Prompt) -> Vec<ModelEvent>) {
        loop {
            self.proceed();
            match (self.call, self.next_wake()) {
                (Some(_), _) => {
                    let events = model(self.prompts.last().unwrap());
                    self.hear(events);
                }
                (None, Some(at)) => self.advance(at.since(self.now)),
                (None, None) => return,
            }
        }
    }

    /// Feeds the current call's events in small chunks. Nothing that they lead to is run yet.
    pub fn hear(&mut self, events: Vec<ModelEvent>) {
        for chunk in events.chunks(3) {
            let Some(call) = self.call else { return };
            self.feed(Input::Model(call, chunk.to_vec()));
            if matches!(chunk.last(), Some(ModelEvent::Finished(_))) {
                self.call = None;
            }
        }
    }

    pub fn proceed(&mut self) {
        while self.proceed_once() {}
    }

    pub fn proceed_once(&mut self) -> bool {
        while self.open().is_err() {}
        self.proceeding.pop_front().map(|id| self.feed(Input::Proceed(id))).is_some()
    }

    pub fn advance(&mut self, millis: u64) {
        self.now = self.now.plus(millis);
        self.feed(Input::Tick);
    }

    pub fn next_wake(&self) -> Option<Timestamp> {
        self.chat.as_ref().and_then(Chat::next_wake)
    }

    /// Loses everything but the store. The subscriber reconnects from its cursor.
    pub fn crash(&mut self) {
        (self.chat, self.call) = (None, None);
        self.proceeding.clear();
        self.crashes += 1;
        self.reconnect();
    }

    /// The id of the latest version, or null.
    pub fn latest(&mut self) -> Value {
        self.get(&format!("{CHAT}/versions?limit=1"))["versions"][0]["id"].clone()
    }

    pub fn edit_by_hand(&mut self, changes: &[Value]) {
        let body = json!({ "baseVersionId": self.latest(), "changes": changes });
        self.post(&format!("{CHAT}/commits"), body);
    }

    /// The files of the latest version.
    pub fn files(&mut self) -> BTreeMap<String, String> {
        let id = self.latest();
        id.as_str().map(|id| files_of(&self.get(&format!("{CHAT}/versions/{id}")))).unwrap_or_default()
    }

    /// The `data` of each received event of this type.
    pub fn received(&self, event_type: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == event_type).map(|event| &event["data"]).collect()
    }

    fn feed(&mut self, input: Input) {
        let crashed = self.transact(|chat, store, now| Ok(((), chat.handle(store, now, input)?)));
        assert!(crashed.is_ok() || self.chat.is_none(), "an input was refused: {crashed:?}");
    }

    fn open(&mut self) -> Result<()> {
        if self.chat.is_none() {
            self.store
                .transaction(|| Chat::count_restart(&self.store))
                .inspect_err(|error| self.fail(error))?;
            let seed = self.crashes as u64;
            let opened =
                self.store.transaction(|| Chat::open(self.settings.clone(), seed, &self.store, self.now));
            let (chat, effects) = opened.inspect_err(|error| self.fail(error))?;
            self.chat = Some(chat);
            self.perform(effects);
        }
        Ok(())
    }

    fn transact<T>(
        &mut self,
        work: impl FnOnce(&mut Chat, &MemoryStore, Timestamp) -> Result<(T, Vec<Effect>)>,
    ) -> Result<T> {
        self.open()?;
        let outcome = self.store.transaction(|| work(self.chat.as_mut().unwrap(), &self.store, self.now));
        let (value, effects) = outcome.inspect_err(|error| self.fail(error))?;
        self.perform(effects);
        Ok(value)
    }

    fn fail(&mut self, error: &Error) {
        assert_ne!(error.code.status(), 500, "{error:?}");
        if !error.is_refusal() {
            self.crash();
        }
    }

    fn perform(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Publish(Topic::Generation(id), frames) if Some(id) == self.generation => {
                    self.receive(&frames)
                }
                Effect::Proceed(id) => self.proceeding.push_back(id),
                Effect::CallModel(call, _, prompt) => {
                    assert_paired(&prompt);
                    self.call = Some(call);
                    self.prompts.push(prompt);
                }
                Effect::AbortModel(call) => self.call = self.call.filter(|current| *current != call),
                Effect::Publish(..) | Effect::Release(_) => {}
            }
        }
    }

    fn cursor(&self) -> Cursor {
        self.events.last().map_or(Cursor(0), |event| event["cursor"].as_str().unwrap().parse().unwrap())
    }

    fn reconnect(&mut self) {
        while let Some(frames) = self
            .generation
            .and_then(|id| catch_up(&self.store, Topic::Generation(id), self.cursor()).unwrap())
        {
            self.receive(&frames);
            if frames.ends {
                break;
            }
        }
    }

    fn receive(&mut self, frames: &Frames) {
        assert_eq!(frames.after, self.cursor(), "events were skipped or sent twice");
        let data =
            str::from_utf8(&frames.bytes).unwrap().lines().filter_map(|line| line.strip_prefix("data: "));
        self.events.extend(data.map(|json| serde_json::from_str::<Value>(json).unwrap()));
    }
}

pub fn files_of(detail: &Value) -> BTreeMap<String, String> {
    let field = |entry: &Value, name| entry[name].as_str().unwrap_or("[binary]").to_owned();
    detail["entries"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| (field(entry, "path"), field(entry, "content")))
        .collect()
}
