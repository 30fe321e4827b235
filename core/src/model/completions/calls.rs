//! Which call a fragment belongs to.
//!
//! The format says that `index` decides. Real servers leave it out, or give every call index 0; they send ids that
//! are empty, repeated, or new in each fragment; and they send the name late, or again and again.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::model::Call;
use crate::model::draft::Draft;
use crate::model::field::Field;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fragment<'a> {
    #[serde(borrow)]
    index: Field<'a>,
    id: Field<'a>,
    function: Option<Function<'a>>,
    /// Gemini's thought signature.
    extra_content: Field<'a>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Function<'a> {
    #[serde(borrow)]
    name: Field<'a>,
    arguments: Field<'a>,
}

#[derive(Default)]
pub struct Calls {
    by_index: BTreeMap<u64, usize>,
    by_id: BTreeMap<String, usize>,
    latest: Option<usize>,
    nesting: BTreeMap<usize, Nesting>,
}

/// How a fragment stands to the call that it seems to address.
enum Relation {
    Continues,
    Repeats,
    Follows,
}

impl Calls {
    /// Forgets the calls so far, so that the next fragment starts one.
    pub fn separate(&mut self) {
        *self = Self::default();
    }

    pub fn push(&mut self, fragment: &Fragment<'_>, draft: &mut Draft) {
        let function = fragment.function.unwrap_or_default();
        let (index, id, mut name) = (fragment.index.number(), fragment.id.text(), function.name.text());
        let mut arguments = draft.read(function.arguments);
        let mut target = match index {
            Some(index) => self.by_index.get(&index).copied(),
            None => self.by_id.get(&*id).copied().or(self.latest),
        };
        if let Some(at) = target
            && let Some(call) = draft.call(at)
        {
            match relate(call, self.nesting.entry(at).or_default(), &id, &name, &arguments) {
                Relation::Continues => {}
                Relation::Repeats => arguments = "".into(),
                Relation::Follows => {
                    target = None;
                    if name.is_empty() {
                        name = call.name.clone().into();
                    }
                }
            }
        }
        if target.is_none() && id.is_empty() && name.is_empty() && arguments.is_empty() {
            return;
        }

        let call = target.unwrap_or_else(|| draft.open_call(&id, &name));
        if target.is_none() {
            self.by_index.extend(index.map(|index| (index, call)));
            self.by_id.extend((!id.is_empty()).then(|| (id.to_string(), call)));
        }
        self.latest = Some(call);
        draft.identify(call, &id, &name);
        draft.arguments(call, arguments);
        if !fragment.extra_content.is_empty() {
            draft.attach(call, &fragment.extra_content.raw());
        }
    }
}

fn relate(call: &Call, nesting: &mut Nesting, id: &str, name: &str, arguments: &str) -> Relation {
    let differs = |known: &str, given: &str| !known.is_empty() && !given.is_empty() && known != given;
    let opens_object = arguments.trim_start().starts_with('{');
    if differs(&call.name, name) {
        Relation::Follows
    } else if !name.is_empty() && differs(&call.id, id) {
        // Unless this is plainly the middle of the arguments, from a server that makes up an id each time.
        let is_middle =
            if opens_object { nesting.is_inside_string(&call.arguments) } else { !arguments.is_empty() };
        if is_middle { Relation::Continues } else { Relation::Follows }
    } else if !opens_object || !nesting.is_closed(&call.arguments) {
        Relation::Continues
    } else if arguments == call.arguments && (name.is_empty() || !id.is_empty()) {
        Relation::Repeats
    } else {
        Relation::Follows
    }
}

/// Where a growing JSON text stands. It reads each byte once, however often it is asked.
#[derive(Default)]
struct Nesting {
    read: usize,
    depth: usize,
    in_string: bool,
    after_backslash: bool,
}

impl Nesting {
    fn is_closed(&mut self, json: &str) -> bool {
        !self.is_inside_string(json) && self.depth == 0 && !json.is_empty()
    }

    fn is_inside_string(&mut self, json: &str) -> bool {
        for byte in json.as_bytes().get(self.read..).unwrap_or_default() {
            match byte {
                _ if std::mem::take(&mut self.after_backslash) => {}
                b'\\' => self.after_backslash = true,
                b'"' => self.in_string = !self.in_string,
                b'{' if !self.in_string => self.depth += 1,
                b'}' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
        }
        self.read = json.len();
        self.in_string
    }
}
