//! What each tool does, and what it tells the model.

use serde_json::json;

use crate::script::{call, edit, raw_call, write};
use crate::world::{CHAT, World};

#[test]
fn spellings_of_one_path_are_one_file_and_lookalikes_collide() {
    let mut world = World::with_files(&[("locked.json", "{}"), ("caf\u{e9}.txt", "x")]);
    let outputs = world.run(vec![vec![
        write("/src/Card.tsx", "one"),
        write("./src/Card.tsx", "two"),
        write("src/card.tsx", "three"),
        write("cafe\u{301}.txt", "y"),
        write("/./locked.json", "[]"),
        call("move_file", json!({ "from": "src\\Card.tsx", "to": "src/card.tsx" })),
    ]]);
    assert_eq!(outputs[..2], ["Created src/Card.tsx.", "Updated src/Card.tsx."]);
    assert!(outputs[2].contains("collides with src/Card.tsx") && outputs[3].contains("collides"));
    assert!(outputs[4].contains("locked"));
    let files = world.files();
    assert_eq!(
        (files.len(), files["src/card.tsx"].as_str(), files["locked.json"].as_str()),
        (3, "two", "{}")
    );
}

#[test]
fn reads_come_in_ranges_that_say_where_they_are() {
    let long: String = (1..=2_500).map(|line| format!("line {line}\n")).collect();
    let mut world = World::with_files(&[("long.txt", &long), ("empty.txt", ""), ("short.txt", "a\nb")]);
    let read = |arguments| call("read_file", arguments);
    let outputs = world.run(vec![vec![
        read(json!({ "path": "short.txt", "startLine": null })),
        read(json!({ "path": "long.txt", "startLine": 7, "endLine": 8 })),
        read(json!({ "path": "long.txt" })),
        read(json!({ "path": "empty.txt" })),
        read(json!({ "path": "short.txt", "startLine": 3 })),
    ]]);
    assert_eq!(outputs[0], "a\nb");
    assert_eq!(outputs[1], "line 7\nline 8\n\n[Lines 7 to 8 of 2500. Set startLine to read more.]");
    assert!(outputs[2].ends_with("line 2000\n\n[Lines 1 to 2000 of 2500. Set startLine to read more.]"));
    assert_eq!(
        outputs[3..],
        ["[The file is empty.]", "Error: That range holds no lines: short.txt has lines 1 to 2."]
    );
}

#[test]
fn search_and_list_see_staged_files_and_match_whole_folders() {
    let mut world = World::with_files(&[("src/a.ts", "x\n  🦀 Été (a) été (a)\n"), ("src2/b.ts", "ÉTÉ (A)")]);
    let outputs = world.run(vec![vec![
        write("src/c.ts", "été (a)"),
        call("search", json!({ "query": "été (a)", "prefix": "src/" })),
        call("search", json!({ "query": "ÉTÉ", "caseSensitive": true, "prefix": "." })),
        call("search", json!({ "query": "été", "limit": 1 })),
        call("list_files", json!({ "prefix": "src2" })),
        raw_call("list_files", ""),
    ]]);
    assert_eq!(outputs[1], "src/a.ts:2:6: 🦀 Été (a) été (a)\nsrc/c.ts:1:1: été (a)");
    assert_eq!(outputs[2], "src2/b.ts:1:1: ÉTÉ (A)");
    assert!(outputs[3].ends_with("[There are more matches.]"));
    assert_eq!((outputs[4].as_str(), outputs[5].lines().count()), ("src2/b.ts (9 bytes)", 3));
}

#[test]
fn a_bad_call_is_an_answer_for_the_model_and_changes_nothing() {
    let mut world = World::with_files(&[("src/a.ts", "a")]);
    let calls = [
        (call("fly", json!({})), "no tool named"),
        (call("write_file", json!({ "path": "b.ts" })), "missing field `content`"),
        (raw_call("write_file", "{path: 'b.ts'}"), "not valid JSON"),
        (write("../b.ts", "b"), "leads out"),
        (write(".git/config", "b"), "belongs to git"),
        (write("src", "b"), "both a file and a folder"),
        (write("src/a.ts/b.ts", "b"), "both a file and a folder"),
        (write("b.ts", "b\0"), "NUL"),
        (edit("src/a.ts", "b", "c"), "not found"),
        (call("delete_file", json!({ "path": "b.ts" })), "does not exist"),
        (call("move_file", json!({ "from": "src/a.ts", "to": "src/a.ts" })), "already exists"),
    ];
    let outputs = world.run(vec![calls.iter().map(|(call, _)| call.clone()).collect()]);
    for (output, (_, cause)) in outputs.iter().zip(calls) {
        assert!(output.starts_with("Error: ") && output.contains(cause), "{output}");
    }
    assert_eq!(world.received("generation.succeeded"), [&json!({ "versionId": null })]);
}

#[test]
fn records_of_calls_hide_credentials_and_cut_long_text() {
    let mut world = World::new(json!({}));
    let secrets = json!({ "apiKey": "s", "API_KEY": "s", "x-auth-token": "s", "list": [{ "privateKey": "s" }], "tokenizer": "shown" });
    let content = "x".repeat(3_000_000);
    world.run(vec![vec![call(
        "write_file",
        json!({ "path": "big.txt", "content": content, "extra": secrets }),
    )]]);
    let generation = world.get(CHAT)["messages"][0]["generationId"].take();
    let arguments =
        world.get(&format!("/generations/{}", generation.as_str().unwrap()))["toolCalls"][0]["arguments"]
            .take();
    let hidden = "[REDACTED]";
    let expected = json!({ "apiKey": hidden, "API_KEY": hidden, "x-auth-token": hidden, "list": [{ "privateKey": hidden }], "tokenizer": "shown" });
    assert_eq!(arguments["extra"], expected);
    assert!(arguments["content"].as_str().unwrap().ends_with("x[CUT FROM 3000000 BYTES]"));
    assert_eq!(world.files()["big.txt"], content);
}

#[test]
fn rewriting_a_crlf_file_keeps_its_line_endings() {
    let mut world = World::with_files(&[("a.txt", "one\r\ntwo\r\n")]);
    world.run(vec![vec![write("a.txt", "one\nthree\n")]]);
    assert_eq!(world.files()["a.txt"], "one\r\nthree\r\n");
}

#[test]
fn deleting_every_file_fails_without_a_version() {
    let mut world = World::with_files(&[("a.txt", "a")]);
    world.run(vec![vec![call("delete_file", json!({ "path": "a.txt" }))]]);
    assert_eq!((world.received("generation.failed").len(), world.files().len()), (1, 1));
}
