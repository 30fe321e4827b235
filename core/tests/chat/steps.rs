//! The loop around the model: retries, stalls, limits, cancelling and resuming.

use serde_json::{Value, json};
use viby_core::model::{Block, Finish, ModelError, ModelEvent, Turn};

use crate::script::{journal, outputs, raw_call, step, steps_taken, text, write};
use crate::world::{CHAT, World};

fn started(agent: Value) -> (World, String) {
    let mut world = World::new(agent);
    let generation = world.prompt("Build it.");
    world.proceed();
    (world, generation)
}

fn finish(world: &mut World) {
    world.converse(|_| step(vec![text("Done.")], Finish::Stop));
}

fn error(world: &World) -> String {
    world.received("generation.failed").last().unwrap()["error"].as_str().unwrap().into()
}

fn rate_limited() -> Vec<ModelEvent> {
    vec![ModelEvent::Failed(ModelError {
        message: "Slow down.".into(),
        retryable: true,
        retry_after_ms: Some(30_000),
    })]
}

#[test]
fn a_retry_waits_as_long_as_the_vendor_asks() {
    let (mut world, generation) = started(json!({}));
    world.hear(rate_limited());
    assert_eq!(
        world.received("attempt.retrying"),
        [&json!({ "retry": 1, "delayMs": 30_000, "error": "Slow down." })]
    );
    world.advance(29_999);
    assert_eq!(world.prompts.len(), 1);
    world.advance(1);
    assert_eq!(world.prompts.len(), 2);
    finish(&mut world);
    assert_eq!(world.get(&generation)["generation"]["status"], "succeeded");
}

#[test]
fn a_generation_can_be_cancelled_while_it_waits_to_retry() {
    let (mut world, generation) = started(json!({}));
    world.hear(rate_limited());
    assert_eq!(world.post(&format!("{generation}/cancel"), json!({}))["generation"]["status"], "cancelled");
    world.advance(60_000);
    assert_eq!(world.prompts.len(), 1);
}

#[test]
fn a_model_that_sends_only_keep_alives_is_hung_up_on_and_asked_again() {
    let (mut world, _) = started(json!({ "stallTimeoutMs": 1_000 }));
    world.advance(900);
    world.hear(vec![ModelEvent::Progress]);
    world.advance(900);
    let (mut decoder, mut events) = (world.settings.model(None).unwrap().1.decoder(), Vec::new());
    decoder.push(b": keep-alive\n\n", &mut events);
    world.hear(events);
    assert!(world.call.is_some());
    world.advance(100);
    assert_eq!(world.call, None);
    assert!(world.received("attempt.retrying")[0]["error"].as_str().unwrap().contains("stalled"));
    finish(&mut world);
    assert_eq!(world.received("generation.succeeded").len(), 1);
}

#[test]
fn a_stream_that_keeps_failing_ends_with_the_vendors_message_and_no_version() {
    let (mut world, generation) = started(json!({ "maxRetries": 2 }));
    world.hear(step(vec![write("a.txt", "kept")], Finish::Stop));
    world.converse(|_| {
        vec![ModelEvent::Text("Half a".into()), ModelEvent::Failed(ModelError::transient("Overloaded."))]
    });
    assert_eq!((world.prompts.len(), error(&world).as_str()), (4, "Overloaded."));
    assert_eq!(world.received("part.failed").len(), 3);
    assert!(world.files().is_empty());

    world.post(&format!("{generation}/resume"), json!({}));
    finish(&mut world);
    assert_eq!(world.files()["a.txt"], "kept");
}

#[test]
fn a_write_that_was_cut_off_is_never_saved_and_cannot_repeat_for_ever() {
    for finish in [Finish::Length, Finish::Stop] {
        let mut world = World::with_files(&[("app.js", "whole")]);
        world.prompt("Rewrite it.");
        world.converse(|_| {
            step(vec![raw_call("write_file", r#"{"path":"app.js","content":"let hal"#)], finish)
        });
        assert!(
            outputs(world.prompts.last().unwrap()).iter().all(|output| output.contains("smaller pieces"))
        );
        assert_eq!((world.prompts.len(), error(&world).contains("cut off")), (4, true));
        assert_eq!(world.files()["app.js"], "whole");
    }
}

#[test]
fn a_reply_that_was_cut_off_is_not_taken_for_the_summary() {
    let (mut world, _) = started(json!({}));
    world.hear(step(vec![text("First I will")], Finish::Length));
    finish(&mut world);
    assert!(matches!(journal(&world.prompts[1])[1], Turn::User(note) if note.contains("cut off")));
    assert_eq!(world.get(CHAT)["messages"][1]["content"], "Done.");
}

#[test]
fn reasoning_survives_a_restart_and_stays_out_of_events_and_messages() {
    let (mut world, generation) = started(json!({}));
    let reasoning = Block::Reasoning(r#"{"signature":"private-thought"}"#.into());
    world.hear(step(vec![reasoning.clone(), write("a.txt", "a")], Finish::Stop));
    world.crash();
    finish(&mut world);
    assert!(matches!(journal(&world.prompts[1])[0], Turn::Assistant(blocks) if blocks[0] == reasoning));
    assert!(
        !json!([world.events.clone(), world.get(CHAT), world.get(&generation)])
            .to_string()
            .contains("private-thought")
    );
}

#[test]
fn cancelling_between_two_calls_leaves_nothing_unpaired() {
    let (mut world, generation) = started(json!({}));
    world.hear(step(vec![write("a.txt", "a"), write("b.txt", "b")], Finish::Stop));
    world.proceed_once();
    world.post(&format!("{generation}/cancel"), json!({}));
    assert_eq!(world.get(&generation)["toolCalls"].as_array().unwrap().len(), 1);

    // The world checks the pairing of every request that it sees.
    world.run(Vec::new());
    world.post(&format!("{generation}/resume"), json!({}));
    finish(&mut world);
    assert_eq!(outputs(world.prompts.last().unwrap()), ["Created a.txt.", "Created b.txt."]);
    assert_eq!(world.files().len(), 2);
}

#[test]
fn cancelling_inside_a_call_aborts_the_model_and_forgets_the_call() {
    let (mut world, generation) = started(json!({}));
    let mut events = step(vec![write("a.txt", "a long enough text to be cut in two")], Finish::Stop);
    events.truncate(events.len() - 2);
    world.hear(events);
    world.post(&format!("{generation}/cancel"), json!({}));
    assert_eq!((world.call, world.received("part.failed").len()), (None, 2));
    world.post(&format!("{generation}/resume"), json!({}));
    finish(&mut world);
    assert!(journal(world.prompts.last().unwrap()).is_empty());
}

#[test]
fn each_limit_fails_by_name_and_resume_goes_on_where_retry_starts_over() {
    let model = |prompt: &_| match steps_taken(prompt) {
        15.. => step(vec![text("Done.")], Finish::Stop),
        number => step(vec![write(&format!("{number}.txt"), "text")], Finish::Stop),
    };
    for (limit, value) in [("maxSteps", 10), ("maxTokens", 1_100)] {
        let (mut world, generation) = started(json!({ limit: value }));
        world.converse(model);
        assert!(error(&world).contains(limit) && world.files().is_empty());
        world.post(&format!("{generation}/retry"), json!({}));
        world.converse(model);
        assert_eq!((world.prompts.len(), steps_taken(&world.prompts[10])), (20, 0));
        world.post(&format!("{generation}/resume"), json!({}));
        world.converse(model);
        assert_eq!((world.prompts.len(), world.files().len()), (26, 15));
    }
}

#[test]
fn time_spent_down_does_not_count_toward_the_time_limit() {
    let (mut world, _) = started(json!({ "maxDurationMs": 10_000 }));
    world.advance(6_000);
    world.hear(step(vec![write("a.txt", "a")], Finish::Stop));
    world.crash();
    world.now = world.now.plus(3_600_000);
    world.proceed();
    world.advance(3_999);
    assert!(world.call.is_some());
    world.advance(1);
    assert!(error(&world).contains("maxDurationMs") && world.call.is_none());
}

#[test]
fn a_file_streams_as_it_is_written() {
    let content = "const greeting = \"héllo 🦀\";\n".repeat(4);
    let (mut world, _) = started(json!({}));
    let mut events = step(vec![write("src/a.ts", &content)], Finish::Stop);
    events.pop();
    world.hear(events);
    let deltas: Vec<&str> =
        world.received("part.delta").iter().map(|data| data["delta"].as_str().unwrap()).collect();
    assert!(deltas.len() > 3);
    assert_eq!(deltas.concat(), content);
    assert_eq!(world.received("part.started")[0]["path"], "src/a.ts");
}
