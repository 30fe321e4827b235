//! A seeded simulation: a random conversation, run again with a crash at each of its writes.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use viby_core::model::{Block, Finish, ModelError, ModelEvent};
use viby_core::store::{Kind, Order, Span, Store};

use crate::script::{call, edit, raw_call, step, steps_taken, text, write};
use crate::store::Fault;
use crate::world::{CHAT, World};

/// What must not depend on where the crashes fell.
#[derive(Debug, PartialEq)]
struct Outcome {
    files: BTreeMap<String, String>,
    tool_calls: Vec<Value>,
    parts: Vec<Value>,
    total_tokens: Value,
}

/// Each call shows in the files if it runs twice or not at all: the edits append, and the moves cannot repeat.
fn conversation(random: &mut Rng) -> Vec<Vec<Block>> {
    let mut steps = vec![vec![write("log.txt", "END"), write("moved/0.txt", "on the move")]];
    let mut moves = 0;
    for number in 0..random.usize(2..5) {
        let mut blocks = vec![Block::Reasoning("{}".into()), text(&format!("Step {number} of the plan."))];
        for index in 0..random.usize(1..4) {
            blocks.push(match random.u8(..6) {
                0 => write(&format!("file-{number}-{index}.txt"), &"é\n".repeat(random.usize(..20))),
                1 => call("read_file", json!({ "path": "log.txt" })),
                2 => {
                    moves += 1;
                    call("move_file", json!({ "from": format!("moved/{}.txt", moves - 1), "to": format!("moved/{moves}.txt") }))
                }
                3 if number % 2 == 0 => raw_call("write_file", r#"{"path":"log.txt","content":"cut sho"#),
                _ => edit("log.txt", "END", &format!("{number}.{index} END")),
            });
        }
        steps.push(blocks);
    }
    steps.push(vec![text("That is all of it.")]);
    steps
}

fn simulate(seed: u64, faults: Vec<Fault>) -> (World, Outcome) {
    let mut random = Rng::with_seed(seed);
    let steps = conversation(&mut random);
    let mut cut_once: BTreeSet<usize> = (0..steps.len()).filter(|_| random.u8(..3) == 0).collect();
    let mut world = World::new(json!({}));
    world.store.faults.replace(faults);

    let generation = world.prompt("Build it.");
    world.converse(|prompt| {
        let mut events = step(steps[steps_taken(prompt)].clone(), Finish::Stop);
        if cut_once.remove(&steps_taken(prompt)) {
            events.truncate(events.len() / 2);
            events.push(ModelEvent::Failed(ModelError::transient("The stream was cut.")));
        }
        events
    });

    let (detail, chat) = (world.get(&generation), world.get(CHAT));
    assert_eq!(detail["generation"]["status"], "succeeded");
    assert_eq!(chat["versions"].as_array().unwrap(), &[detail["version"].clone()]);
    assert_eq!(chat["messages"].as_array().unwrap().len(), 2);
    let stored = world.get(&format!("{generation}/events/page?limit=500"));
    assert_eq!(stored["events"].as_array(), Some(&world.events));
    check_events(&world);

    let everything =
        Span { above: String::new(), below: "~".into(), order: Order::Ascending, limit: usize::MAX };
    let journal = world.store.scan(Kind::Step, &everything).unwrap();
    let journalled = journal
        .iter()
        .filter(|entry| serde_json::from_slice::<Value>(entry).unwrap()["turn"]["assistant"].is_array());
    assert_eq!(journalled.count(), steps.len(), "a finished step was lost or taken twice");

    let each = |list: &Value, pick: fn(&Value) -> Value| list.as_array().unwrap().iter().map(pick).collect();
    let outcome = Outcome {
        files: world.files(),
        tool_calls: each(&detail["toolCalls"], |call| {
            json!([call["name"], call["arguments"], call["status"], call["result"]])
        }),
        parts: each(&chat["messages"][1]["parts"], |part| {
            json!([part["type"], part["data"]["text"], part["data"]["path"]])
        }),
        total_tokens: detail["generation"]["totalTokens"].clone(),
    };
    (world, outcome)
}

fn check_events(world: &World) {
    for (index, event) in world.events.iter().enumerate() {
        assert_eq!(event["cursor"], (index + 1).to_string());
    }
    for once in [
        "generation.created",
        "attempt.queued",
        "attempt.started",
        "attempt.succeeded",
        "generation.succeeded",
    ] {
        assert_eq!(world.received(once).len(), 1, "{once}");
    }
    let ids = |event_type, pointer| {
        world.received(event_type).into_iter().map(move |data| data.pointer(pointer).unwrap().to_string())
    };
    let mut started: Vec<_> = ids("part.started", "/partId").collect();
    let mut ended: Vec<_> = ids("part.completed", "/part/id").chain(ids("part.failed", "/partId")).collect();
    started.sort();
    ended.sort();
    assert_eq!(started, ended, "each part must end exactly once");
}

/// A restart opens a pending call's parts afresh, which may reorder them.
fn unordered(mut outcome: Outcome) -> Outcome {
    outcome.parts.sort_by_key(Value::to_string);
    outcome
}

#[test]
fn a_crash_at_any_write_loses_and_doubles_nothing() {
    for seed in 0..4 {
        let (calm, expected) = simulate(seed, Vec::new());
        let expected = unordered(expected);
        for fault in
            (0..calm.store.writes.get()).flat_map(|write| [Fault::Lose(write), Fault::DieAfter(write)])
        {
            let (world, outcome) = simulate(seed, vec![fault]);
            assert_eq!(world.crashes, 1, "seed {seed}, {fault:?}");
            assert_eq!(unordered(outcome), expected, "seed {seed}, {fault:?}");
        }
    }
}

#[test]
fn so_do_several_crashes_and_crashes_during_recovery() {
    for seed in 0..100 {
        let (calm, expected) = simulate(seed, Vec::new());
        let mut random = Rng::with_seed(!seed);
        let first = random.usize(..calm.store.writes.get());
        let writes = [
            first,
            first + random.usize(1..4),
            first + random.usize(4..40),
            random.usize(..calm.store.writes.get()),
        ];
        let faults: Vec<Fault> = writes
            .map(|write| if random.bool() { Fault::Lose(write) } else { Fault::DieAfter(write) })
            .into();
        assert_eq!(
            unordered(simulate(seed, faults.clone()).1),
            unordered(expected),
            "seed {seed}, {faults:?}"
        );
    }
}

#[test]
fn a_step_that_keeps_crashing_the_server_ends_as_a_failure() {
    let mut world = World::new(json!({}));
    let generation = world.prompt("Build it.");
    for _ in 0..6 {
        world.proceed();
        world.crash();
    }
    assert_eq!(
        world.get(&generation)["generation"]["error"],
        "The server restarted 5 times during one step."
    );
    assert_eq!(world.next_wake(), None);
}
