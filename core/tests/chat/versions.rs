//! Version history, against a model that keeps a whole copy of each version.

use fastrand::Rng;
use serde_json::json;

use crate::world::{CHAT, World, files_of};

#[test]
fn every_version_of_a_branching_history_reopens_as_it_was_made() {
    let mut random = Rng::with_seed(1);
    let mut world = World::with_files(&[("keep.txt", "kept")]);
    let first = world.get(CHAT)["versions"][0]["id"].as_str().unwrap().to_owned();
    let mut history = vec![(format!("{CHAT}/versions/{first}"), world.files())];

    // Long enough to pass the point at which a whole tree is stored again.
    for number in 0..700 {
        let base = if random.u8(..100) == 0 { random.usize(..history.len()) } else { history.len() - 1 };
        let (version, mut files) = history[base].clone();
        let [path, other] = [(); 2].map(|()| format!("src/{}.txt", random.u8(..6)));
        let change = match (random.u8(..4), files.remove(&path)) {
            (0, Some(_)) => json!({ "type": "delete", "path": path }),
            (1, Some(content)) if !files.contains_key(&other) && other != path => {
                files.insert(other.clone(), content);
                json!({ "type": "move", "from": path, "to": other })
            }
            _ => {
                files.insert(path.clone(), number.to_string());
                json!({ "type": "write", "path": path, "content": number.to_string() })
            }
        };
        let mut made = world.post(&format!("{version}/changes"), json!({ "changes": [change] }));
        if random.u8(..20) == 0 {
            made = world.post(
                &format!("{CHAT}/versions/{}/restore", made["version"]["id"].as_str().unwrap()),
                json!({}),
            );
        }
        history.push((format!("{CHAT}/versions/{}", made["version"]["id"].as_str().unwrap()), files));
    }

    random.shuffle(&mut history);
    for (index, (version, files)) in history.iter().enumerate() {
        if index % 100 == 0 {
            world.crash();
        }
        assert_eq!(files_of(&world.get(version)), *files);
    }
}

#[test]
fn a_change_to_a_large_project_stores_little_and_a_refused_one_nothing() {
    let paths: Vec<String> = (0..10_000).map(|number| format!("src/{number}.ts")).collect();
    let mut world = World::with_files(&paths.iter().map(|path| (path.as_str(), "same")).collect::<Vec<_>>());
    let changes =
        format!("{CHAT}/versions/{}/changes", world.get(CHAT)["versions"][0]["id"].as_str().unwrap());
    let write = |path| json!({ "type": "write", "path": path, "content": "changed" });

    let before = world.store.bytes();
    let refusal =
        world.request("POST", &changes, json!({ "changes": [write("src/1.ts"), write("one-too-many.ts")] }));
    assert_eq!(refusal.unwrap_err().message, "A project can have at most 10000 files.");
    assert_eq!(world.store.bytes(), before);

    assert_eq!(files_of(&world.post(&changes, json!({ "changes": [write("src/1.ts")] }))).len(), 10_000);
    assert!(world.store.bytes() - before < 2_000);
}

#[test]
fn long_texts_come_back_whole_wherever_they_are_in_a_list() {
    let long = "\"content\":\"é\n🦀".repeat(200_000);
    let files = [("a", &*long), ("b", "short"), ("c", &long), ("d", &long)];
    let mut world = World::with_files(&files);
    assert!(world.files().iter().map(|(path, text)| (path.as_str(), text.as_str())).eq(files));

    let changes = json!([{ "type": "write", "path": "e", "content": long, "mediaType": "text/plain" }]);
    world.edit_by_hand(changes.as_array().unwrap());
    let latest = world.latest();
    assert!(
        world.get(&format!("{CHAT}/versions/{}/changes", latest.as_str().unwrap()))["changes"] == changes
    );
}
