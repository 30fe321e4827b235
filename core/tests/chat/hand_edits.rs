//! A person edits while a generation runs.

use serde_json::json;
use viby_core::model::{Block, Finish, Turn};

use crate::commits;
use crate::script::{call, edit, journal, step, text, write};
use crate::store::Fault;
use crate::world::{CHAT, World};

const CODE: &str = "one\ntwo\nthree\nfour\nfive\n";

/// A generation that has taken this step, and whose chat has then been edited by hand.
fn overtaken(model: Vec<Block>, person: &[serde_json::Value]) -> World {
    let mut world = World::with_files(&[("a.ts", CODE), ("b.ts", "b\n")]);
    world.prompt("Change it.");
    take(&mut world, model);
    world.edit_by_hand(person);
    world
}

fn take(world: &mut World, blocks: Vec<Block>) {
    world.proceed();
    world.hear(step(blocks, Finish::Stop));
    world.proceed();
}

fn last_note(world: &World) -> &str {
    match journal(world.prompts.last().unwrap()).last() {
        Some(Turn::User(note)) => note,
        other => panic!("the model was last told {other:?}"),
    }
}

#[test]
fn the_new_version_has_both_and_follows_the_edit() {
    let mut world = overtaken(
        vec![edit("a.ts", "one", "model")],
        &[commits::write("a.ts", &CODE.replace("five", "person"))],
    );
    let edited = world.latest();
    take(&mut world, vec![text("Done.")]);
    assert_eq!(world.files()["a.ts"], "model\ntwo\nthree\nfour\nperson\n");
    assert_eq!((world.get(CHAT)["versions"][0]["parentVersionId"].take(), world.prompts.len()), (edited, 2));
}

#[test]
fn the_model_is_asked_to_settle_a_clash_and_cannot_finish_until_it_has() {
    let mut world = overtaken(
        vec![edit("a.ts", "one", "model")],
        &[commits::write("a.ts", &CODE.replace("one", "person"))],
    );
    take(&mut world, vec![text("Done.")]);
    assert!(last_note(&world).contains("a.ts: both of you changed the same lines"));
    world.crash();
    take(&mut world, vec![text("Still done.")]);
    assert!(last_note(&world).starts_with("Conflict markers remain"));
    assert_eq!(world.files()["a.ts"], CODE.replace("one", "person"));

    take(
        &mut world,
        vec![edit("a.ts", "<<<<<<< ours\nmodel\n=======\nperson\n>>>>>>> theirs", "model and person")],
    );
    world.edit_by_hand(&[commits::write("b.ts", "later\n")]);
    take(&mut world, vec![text("Settled.")]);
    assert_eq!(
        json!(world.files()),
        json!({ "a.ts": CODE.replace("one", "model and person"), "b.ts": "later\n" })
    );
}

#[test]
fn a_model_that_never_settles_a_clash_fails_and_the_edit_stands() {
    let mut world = overtaken(
        vec![edit("a.ts", "one", "model")],
        &[commits::write("a.ts", &CODE.replace("one", "person"))],
    );
    world.converse(|_| step(vec![text("Done.")], Finish::Stop));
    assert!(world.received("generation.failed")[0]["error"].as_str().unwrap().contains("conflict"));
    assert_eq!(world.files()["a.ts"], CODE.replace("one", "person"));
}

#[test]
fn against_a_deletion_the_person_wins_and_the_model_is_told() {
    let model =
        vec![call("delete_file", json!({ "path": "a.ts" })), write("b.ts", "model\n"), write("c.ts", "c\n")];
    let mut world = overtaken(model, &[commits::write("a.ts", "person\n"), commits::delete("b.ts")]);
    take(&mut world, vec![text("Done.")]);
    assert!(
        last_note(&world).contains("a.ts: you deleted it")
            && last_note(&world).contains("b.ts: you changed it")
    );
    take(&mut world, vec![text("Understood.")]);
    assert_eq!(json!(world.files()), json!({ "a.ts": "person\n", "c.ts": "c\n" }));
}

#[test]
fn a_generation_that_started_from_an_old_version_branches() {
    let mut world = World::with_files(&[("a.ts", "old\n")]);
    let old = world.latest();
    world.edit_by_hand(&[commits::write("a.ts", "new\n")]);
    world.post(
        &format!("{CHAT}/versions/{}/messages", old.as_str().unwrap()),
        json!({ "prompt": "Try another way." }),
    );
    take(&mut world, vec![write("b.ts", "b\n")]);
    take(&mut world, vec![text("Done.")]);
    assert_eq!(json!(world.files()), json!({ "a.ts": "old\n", "b.ts": "b\n" }));
    assert_eq!(world.get(CHAT)["versions"][0]["parentVersionId"], old);
}

#[test]
fn a_crash_at_any_write_of_the_merge_changes_nothing() {
    let finish = |fault: &dyn Fn(usize) -> Vec<Fault>| {
        let mut world = overtaken(
            vec![edit("a.ts", "one", "one model")],
            &[commits::write("a.ts", &CODE.replace("five", "person"))],
        );
        let first = world.store.writes.get();
        world.store.faults.replace(fault(first));
        world.converse(|_| step(vec![text("Done.")], Finish::Stop));
        assert_eq!(world.files()["a.ts"], "one model\ntwo\nthree\nfour\nperson\n");
        assert_eq!(world.get(CHAT)["versions"].as_array().unwrap().len(), 3);
        world.store.writes.get() - first
    };
    for offset in 0..finish(&|_| Vec::new()) {
        finish(&|first| vec![Fault::Lose(first + offset)]);
        finish(&|first| vec![Fault::DieAfter(first + offset)]);
    }
}
