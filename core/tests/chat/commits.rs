//! Commits that were made on an older version, and diffs between versions.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use viby_core::protocol::MergeConflict;
use viby_core::source::ConflictKind;

use crate::world::{CHAT, World};

const CODE: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";

pub fn write(path: &str, content: &str) -> Value {
    json!({ "type": "write", "path": path, "content": content })
}

pub fn delete(path: &str) -> Value {
    json!({ "type": "delete", "path": path })
}

fn relocate(from: &str, to: &str) -> Value {
    json!({ "type": "move", "from": from, "to": to })
}

fn binary(path: &str, base64: &str) -> Value {
    json!({ "type": "write-artifact", "path": path, "base64": base64 })
}

/// A chat whose latest version has `theirs`, and the body of a commit of `ours` on the version before.
fn diverged(ours: &[Value], theirs: &[Value]) -> (World, Value) {
    let mut world = World::with_files(&[("a.ts", CODE), ("keep.ts", "kept")]);
    let base = world.latest();
    world.edit_by_hand(theirs);
    (world, json!({ "baseVersionId": base, "changes": ours }))
}

fn commit(world: &mut World, body: &Value) -> Result<Value, MergeConflict> {
    world
        .request("POST", &format!("{CHAT}/commits"), body.clone())
        .map_err(|error| *error.conflict.expect(&error.message))
}

fn others(world: &mut World) -> Vec<(String, String)> {
    world.files().into_iter().filter(|(path, _)| path != "keep.ts").collect()
}

#[track_caller]
fn merges(ours: &[Value], theirs: &[Value], expected: &[(&str, &str)]) {
    for (ours, theirs) in [(ours, theirs), (theirs, ours)] {
        let (mut world, body) = diverged(ours, theirs);
        commit(&mut world, &body).unwrap();
        assert_eq!(json!(others(&mut world)), json!(expected));
    }
}

/// Checks the conflict, and the files after taking each side.
#[track_caller]
fn clashes(ours: &[Value], theirs: &[Value], kind: ConflictKind, outcomes: [&[(&str, &str)]; 2]) {
    for (side, expected) in ["ours", "theirs"].into_iter().zip(outcomes) {
        let (mut world, mut body) = diverged(ours, theirs);
        let stored = world.store.bytes();
        let MergeConflict { latest_version_id, conflicts } = commit(&mut world, &body).unwrap_err();
        assert_eq!(
            (conflicts.iter().map(|conflict| conflict.r#type).collect(), world.store.bytes()),
            (vec![kind], stored)
        );
        body["resolve"] = json!({ "latestVersionId": latest_version_id, "files": [{ "path": conflicts[0].path, "take": side }] });
        commit(&mut world, &body).unwrap();
        assert_eq!(json!(others(&mut world)), json!(expected), "taking {side}");
    }
}

#[test]
fn edits_to_other_lines_and_other_files_merge() {
    let (top, bottom, both) =
        (CODE.replace("one", "1"), CODE.replace("six", "6"), CODE.replace("one", "1").replace("six", "6"));
    merges(
        &[write("a.ts", &top)],
        &[write("a.ts", &bottom), write("b.ts", "b")],
        &[("a.ts", &both), ("b.ts", "b")],
    );
    merges(&[delete("a.ts")], &[delete("a.ts"), write("b.ts", "b")], &[("b.ts", "b")]);
    merges(
        &[delete("a.ts"), write("a.ts/index.ts", "x")],
        &[write("b.ts", "b")],
        &[("a.ts/index.ts", "x"), ("b.ts", "b")],
    );
}

#[test]
fn an_edit_follows_its_file_across_a_move() {
    let (top, bottom, both) =
        (CODE.replace("one", "1"), CODE.replace("six", "6"), CODE.replace("one", "1").replace("six", "6"));
    merges(&[write("a.ts", &top)], &[relocate("a.ts", "src/b.ts")], &[("src/b.ts", &top)]);
    merges(&[write("a.ts", &top)], &[relocate("a.ts", "A.ts")], &[("A.ts", &top)]);
    merges(&[write("a.ts", &top)], &[relocate("a.ts", "b.ts"), write("b.ts", &bottom)], &[("b.ts", &both)]);
    merges(&[relocate("a.ts", "b.ts"), write("b.ts", &top)], &[relocate("a.ts", "b.ts")], &[("b.ts", &top)]);
}

#[test]
fn each_kind_of_clash_is_a_typed_conflict_that_either_side_can_win() {
    let (ours, theirs) = (CODE.replace("one", "ours"), CODE.replace("one", "theirs").replace("six", "6"));
    let ours_and_six = ours.replace("six", "6");
    clashes(
        &[write("a.ts", &ours)],
        &[write("a.ts", &theirs)],
        ConflictKind::Lines,
        [&[("a.ts", &ours_and_six)], &[("a.ts", &theirs)]],
    );
    clashes(&[write("a.ts", &ours)], &[delete("a.ts")], ConflictKind::Deleted, [&[("a.ts", &ours)], &[]]);
    clashes(&[delete("a.ts")], &[write("a.ts", &theirs)], ConflictKind::Deleted, [&[], &[("a.ts", &theirs)]]);
    clashes(
        &[relocate("a.ts", "o.ts")],
        &[relocate("a.ts", "t.ts")],
        ConflictKind::Moved,
        [&[("o.ts", CODE)], &[("t.ts", CODE)]],
    );
    clashes(
        &[write("a.ts", &ours)],
        &[binary("a.ts", "AA==")],
        ConflictKind::Binary,
        [&[("a.ts", &ours)], &[("a.ts", "[binary]")]],
    );

    let a = ("a.ts", CODE);
    clashes(
        &[write("n.ts", "o")],
        &[write("n.ts", "t")],
        ConflictKind::Lines,
        [&[a, ("n.ts", "o")], &[a, ("n.ts", "t")]],
    );
    clashes(
        &[write("n.ts", "o")],
        &[write("n.TS", "t")],
        ConflictKind::Path,
        [&[a, ("n.ts", "o")], &[a, ("n.TS", "t")]],
    );
    clashes(
        &[write("n", "o")],
        &[write("n/t", "t")],
        ConflictKind::Path,
        [&[a, ("n", "o")], &[a, ("n/t", "t")]],
    );
    clashes(
        &[relocate("a.ts", "n")],
        &[write("n", "t")],
        ConflictKind::Path,
        [&[("n", CODE)], &[a, ("n", "t")]],
    );
}

#[test]
fn a_conflict_carries_both_sides_and_an_answer_covers_only_what_was_seen() {
    let (mut world, mut body) = diverged(
        &[write("a.ts", &CODE.replace("one", "ours"))],
        &[write("a.ts", &CODE.replace("one", "theirs"))],
    );
    let conflict = json!(commit(&mut world, &body).unwrap_err());
    let shown = ["base", "ours", "theirs"]
        .map(|side| conflict["conflicts"][0][side]["content"].as_str().unwrap().lines().next().unwrap());
    assert_eq!(shown, ["one", "ours", "theirs"]);
    assert_eq!(
        conflict["conflicts"][0]["marked"],
        CODE.replace("one", "<<<<<<< ours\nours\n=======\ntheirs\n>>>>>>> theirs")
    );

    world.edit_by_hand(&[write("a.ts", &CODE.replace("one", "theirs").replace("six", "later"))]);
    body["resolve"] = json!({ "latestVersionId": conflict["latestVersionId"], "files": [{ "path": "a.ts", "content": CODE.replace("one", "both") }] });
    let latest = world.latest();
    assert_eq!(commit(&mut world, &body).unwrap()["version"]["parentVersionId"], latest);
    assert_eq!(world.files()["a.ts"], CODE.replace("one", "both").replace("six", "later"));
}

#[test]
fn a_commit_that_changes_nothing_makes_no_version() {
    let (mut world, body) = diverged(&[write("b.ts", "same")], &[write("b.ts", "same")]);
    assert_eq!(commit(&mut world, &body).unwrap()["version"]["number"], 2);
}

/// Changes that are valid on `files`. Every text that they write holds a line that is in no other.
fn random_changes(random: &mut Rng, files: &mut BTreeMap<String, String>, author: &str) -> Vec<Value> {
    let mut changes = vec![write(&format!("{author}.txt"), author)];
    for number in 0..random.usize(1..5) {
        let [path, other] =
            [(); 2].map(|()| random.choice(["a.ts", "b.ts", "B.ts", "c", "c/d.ts", "e.ts"]).unwrap());
        let is_free = |files: &BTreeMap<String, String>, path: &str| {
            let nests = |outer: &str, inner: &str| inner.starts_with(&format!("{outer}/"));
            files
                .keys()
                .all(|taken| !taken.eq_ignore_ascii_case(path) && !nests(taken, path) && !nests(path, taken))
        };
        match (random.u8(..4), files.remove(path)) {
            (0, Some(_)) => changes.push(delete(path)),
            (1, Some(text)) if other != path && is_free(files, other) => {
                changes.push(relocate(path, other));
                files.insert(other.into(), text);
            }
            (_, None) if !is_free(files, path) => {}
            (_, text) => {
                let mut lines: Vec<String> = text.unwrap_or_default().lines().map(String::from).collect();
                lines.insert(random.usize(..=lines.len()), format!("{author} {number}"));
                files.insert(path.into(), lines.join("\n") + "\n");
                changes.push(write(path, &files[path]));
            }
        }
    }
    changes
}

#[test]
fn whatever_both_sides_did_no_new_line_is_lost_without_a_conflict_and_every_conflict_can_be_settled() {
    let mut clean = 0;
    for seed in 0..1_500 {
        let mut random = Rng::with_seed(seed);
        let [mut ours, mut theirs] = [(); 2].map(|()| BTreeMap::from([("a.ts".to_owned(), CODE.to_owned())]));
        let (mut world, mut body) = diverged(
            &random_changes(&mut random, &mut ours, "ours"),
            &random_changes(&mut random, &mut theirs, "theirs"),
        );
        let mut answers = BTreeMap::new();
        while let Err(MergeConflict { latest_version_id, conflicts }) = commit(&mut world, &body) {
            for conflict in conflicts {
                let answer = json!({ "path": conflict.path, "take": random.choice(["ours", "theirs"]) });
                assert!(
                    answers.insert(conflict.path, answer).is_none(),
                    "seed {seed}: an answer did not settle its conflict"
                );
            }
            body["resolve"] = json!({ "latestVersionId": latest_version_id, "files": answers.values().collect::<Vec<_>>() });
        }
        if answers.is_empty() {
            let merged: String = world.files().into_values().collect::<Vec<_>>().join("\n");
            let written = ours
                .values()
                .chain(theirs.values())
                .flat_map(|text| text.lines())
                .filter(|line| line.contains(' '));
            written.for_each(|line| assert!(merged.contains(line), "seed {seed}: {line} was lost"));
            clean += 1;
        }
    }
    assert!((300..1_400).contains(&clean), "{clean} of the merges were clean");
}

#[test]
fn a_diff_shows_lines_moves_and_binaries_between_any_two_versions() {
    let mut world = World::with_files(&[("a.ts", CODE), ("gone.ts", "x\n"), ("same.ts", "y\n")]);
    let first = world.latest();
    world.edit_by_hand(&[
        relocate("a.ts", "b.ts"),
        write("b.ts", &CODE.replace("six", "6")),
        delete("gone.ts"),
    ]);
    world.edit_by_hand(&[binary("logo.png", "AA=="), write("same.ts", "z\n")]);
    let diff = format!("{CHAT}/versions/{}/diff", world.latest().as_str().unwrap());
    let mut summary = |query: String| {
        let files = world.get(&format!("{diff}{query}"))["files"].take();
        files
            .as_array()
            .unwrap()
            .iter()
            .map(|file| json!([file["status"], file["previousPath"], file["path"], file["lines"]["patch"]]))
            .collect::<Vec<_>>()
    };
    let since_parent = [
        json!(["added", null, "logo.png", null]),
        json!(["modified", null, "same.ts", "@@ -1,1 +1,1 @@\n-y\n+z\n"]),
    ];
    assert_eq!(summary(String::new()), since_parent);
    let since_first = summary(format!("?from={}", first.as_str().unwrap()));
    assert_eq!(
        since_first[0],
        json!(["moved", "a.ts", "b.ts", "@@ -3,4 +3,4 @@\n three\n four\n five\n-six\n+6\n"])
    );
    assert_eq!((&since_first[1][0], &since_first[2..]), (&json!("deleted"), &since_parent[..]));
}
