//! A seeded simulation of devices that edit offline, with tabs, reloads, lost requests and lost replies.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use viby_core::id::VersionId;
use viby_core::replica::{Blobs, Label, Push, Replica, Verdict};
use viby_core::source::{Checksum, Resolution, SourcePath, Texts, Tree};

use crate::world::{CHAT, World};

/// A stand-in for IndexedDB, which keeps only what the latest snapshot asks for.
#[derive(Default)]
struct Disk {
    revision: usize,
    state: String,
    listings: Vec<String>,
    blobs: BTreeMap<Checksum, Vec<u8>>,
}

struct Tab {
    replica: Replica,
    revision: usize,
    listings: BTreeMap<VersionId, String>,
}

struct Device {
    disk: Disk,
    tabs: [Tab; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Network {
    Works,
    LosesRequest,
    LosesReply,
}

impl Tab {
    fn open(author: u32) -> Self {
        Self {
            replica: Replica::new(Tree::default(), Blobs::default(), author).with_store(),
            revision: 0,
            listings: BTreeMap::new(),
        }
    }

    fn save(&mut self, disk: &mut Disk) {
        if self.revision != disk.revision {
            for listing in &disk.listings {
                self.listings.insert(self.replica.add_version(listing).unwrap(), listing.clone());
            }
            disk.blobs.iter().for_each(|(checksum, bytes)| self.replica.blobs.add(*checksum, bytes.clone()));
            self.replica.adopt(&disk.state).unwrap();
        }
        if !self.replica.is_saved() {
            let snapshot = self.replica.snapshot().unwrap();
            let needed =
                snapshot.versions.iter().flat_map(|id| self.replica.blobs_of(*id)).chain(snapshot.blobs);
            *disk = Disk {
                revision: disk.revision + 1,
                blobs: needed
                    .map(|checksum| (checksum, self.replica.blobs.read(checksum, <[u8]>::to_vec).unwrap()))
                    .collect(),
                listings: snapshot.versions.iter().map(|id| self.listings[id].clone()).collect(),
                state: snapshot.state,
            };
            self.replica.saved(snapshot.operations);
        }
        self.revision = disk.revision;
    }

    /// One exchange with the server. What it brings is not saved yet.
    fn exchange(&mut self, server: &mut World, network: Network) {
        let (id, reply) = match self.replica.next_push().unwrap() {
            _ if network == Network::LosesRequest => return,
            None => (server.latest(), None),
            Some(Push { idempotency_key, body }) => {
                let body = serde_json::from_str(&body).unwrap();
                match server.keyed_request("POST", &format!("{CHAT}/commits"), body, &idempotency_key) {
                    Ok(reply) => (reply["version"]["id"].clone(), Some((idempotency_key, Verdict::Landed))),
                    Err(error) => (
                        json!(error.conflict.expect(&error.message).latest_version_id),
                        Some((idempotency_key, Verdict::Conflicted)),
                    ),
                }
            }
        };
        if network == Network::Works {
            let listing = server.get(&format!("{CHAT}/versions/{}", id.as_str().unwrap()));
            for text in
                listing["entries"].as_array().unwrap().iter().map(|entry| entry["content"].as_str().unwrap())
            {
                self.replica.blobs.add(Checksum::of(text.as_bytes()), text.into());
            }
            let id = self.replica.add_version(&listing.to_string()).unwrap();
            self.listings.insert(id, listing.to_string());
            self.replica.arrive(id, reply).unwrap();
        }
    }

    fn files(&self) -> BTreeMap<String, String> {
        self.replica
            .tree()
            .iter()
            .map(|(path, file)| (path.to_string(), self.replica.blobs.text(file).unwrap()))
            .collect()
    }

    fn add_line(&mut self, random: &mut Rng, line: &str) {
        let path = SourcePath::parse(random.choice(["a.txt", "b.txt", "new.txt"]).unwrap()).unwrap();
        let file = self.replica.read(&path).ok().cloned();
        let mut lines: Vec<String> = file
            .iter()
            .flat_map(|file| self.replica.blobs.text(file))
            .flat_map(|text| text.lines().map(String::from).collect::<Vec<_>>())
            .collect();
        lines.insert(random.usize(..=lines.len()), line.into());
        self.replica.write_text(path, lines.join("\n") + "\n", None).unwrap();
    }

    fn commit(&mut self, id: String) {
        if !self.replica.changes().unwrap().is_empty() {
            self.replica.commit(Label { summary: Some(id.clone()), id, title: None }).unwrap();
        }
    }

    /// Keeps both readings, as a person who wants to lose nothing would.
    fn resolve(&mut self) {
        if let Some(conflict) = self.replica.conflicts().unwrap().pop() {
            let both = conflict
                .marked
                .unwrap()
                .split_inclusive('\n')
                .filter(|line| !line.starts_with(['<', '=', '>']))
                .collect();
            self.replica.resolve(&conflict.path, Resolution::Text(both)).unwrap();
        }
    }
}

fn simulate(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let mut server = World::with_files(&[("a.txt", "a1\na2\na3\na4\n"), ("b.txt", "b1\nb2\n")]);
    let mut devices = [(); 2].map(|()| Device { disk: Disk::default(), tabs: [Tab::open(0), Tab::open(1)] });
    for Device { disk, tabs } in &mut devices {
        tabs[0].exchange(&mut server, Network::Works);
        tabs.iter_mut().for_each(|tab| tab.save(disk));
    }

    let mut written = Vec::new();
    for turn in 0..60 {
        let Device { disk, tabs } = &mut devices[random.usize(..2)];
        let tab = &mut tabs[random.usize(..2)];
        match random.u8(..10) {
            0..3 => {
                written.push(format!("line {turn}"));
                tab.add_line(&mut random, &written[written.len() - 1]);
            }
            3..5 => tab.commit(format!("commit {turn}")),
            5..8 => {
                tab.save(disk);
                let network = [Network::Works, Network::Works, Network::LosesRequest, Network::LosesReply];
                tab.exchange(&mut server, network[random.usize(..4)]);
            }
            8 => tab.resolve(),
            _ => {
                tab.save(disk);
                *tab = Tab::open(2 + turn);
                tab.save(disk);
            }
        }
        if random.bool() {
            tab.save(disk);
        }
    }

    for round in 0..4 {
        for Device { disk, tabs } in &mut devices {
            for (index, tab) in tabs.iter_mut().enumerate() {
                for step in 0.. {
                    assert!(step < 100, "seed {seed} does not settle");
                    tab.resolve();
                    tab.commit(format!("last {round} {index} {step} {}", random.u32(..)));
                    tab.save(disk);
                    tab.exchange(&mut server, Network::Works);
                    tab.save(disk);
                    if !tab.replica.is_ahead() && !tab.replica.has_conflicts() {
                        break;
                    }
                }
            }
        }
    }

    let files = server.files();
    assert!(
        devices.iter().flat_map(|device| &device.tabs).all(|tab| tab.files() == files),
        "seed {seed} did not converge"
    );
    let kept: BTreeSet<&str> = files.values().flat_map(|text| text.lines()).collect();
    assert!(written.iter().all(|line| kept.contains(line.as_str())), "seed {seed} lost a line: {files:?}");
    let versions = server.get(&format!("{CHAT}/versions?limit=100"))["versions"].take();
    let summaries: Vec<String> =
        versions.as_array().unwrap().iter().map(|version: &Value| version["summary"].to_string()).collect();
    assert_eq!(BTreeSet::from_iter(&summaries).len(), summaries.len(), "seed {seed} doubled a version");
}

#[test]
fn any_order_of_edits_commits_and_failures_converges_with_nothing_lost_or_doubled() {
    (0..150).for_each(simulate);
}

#[test]
fn a_commit_that_is_refused_for_good_returns_to_the_draft_with_those_behind_it() {
    let (mut server, mut tab) = (World::with_files(&[("a.txt", "a\n")]), Tab::open(0));
    tab.exchange(&mut server, Network::Works);
    for name in ["one", "two"] {
        tab.replica.write_text(SourcePath::parse(name).unwrap(), name.into(), None).unwrap();
        tab.commit(name.into());
    }
    let key = tab.replica.next_push().unwrap().unwrap().idempotency_key;
    tab.replica.withdraw(key).unwrap();
    assert!(tab.replica.next_push().unwrap().is_none());
    assert_eq!(
        json!(tab.replica.changes().unwrap()),
        json!(["one", "two"].map(|name| crate::commits::write(name, name)))
    );
}
