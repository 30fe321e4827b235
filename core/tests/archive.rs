//! ZIP archives, in and out.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use viby_core::source::{
    ArchiveWriter, Checksum, FileKind, Import, ImportError, SkipReason, Skipped, Tree, archive_name,
};
use viby_core::time::Timestamp;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

type Blobs = BTreeMap<Checksum, Vec<u8>>;

/// A name that ends in `@` is a link, and one that ends in `*` can be run.
fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        let options =
            SimpleFileOptions::default().unix_permissions(if name.ends_with('*') { 0o755 } else { 0o644 });
        match name.strip_suffix('@') {
            Some(link) => zip.add_symlink(link, "elsewhere", options).unwrap(),
            None => zip
                .start_file(name.trim_end_matches('*'), options)
                .map(|()| zip.write_all(bytes).unwrap())
                .unwrap(),
        }
    }
    zip.finish().unwrap().into_inner()
}

fn import(archive: &[u8]) -> Result<(Tree, Vec<Skipped>, Blobs), ImportError> {
    let (mut import, mut blobs) = (Import::default(), Blobs::new());
    import.add_archive(archive, |file, bytes| {
        blobs.insert(file.checksum, bytes.to_vec());
        Ok::<_, ImportError>(())
    })?;
    let (tree, skipped) = import.finish()?;
    Ok((tree, skipped, blobs))
}

fn paths(names: &[&str]) -> Vec<String> {
    let (tree, ..) =
        import(&archive(&names.iter().map(|name| (*name, &b"x"[..])).collect::<Vec<_>>())).unwrap();
    tree.iter().map(|(path, _)| path.to_string()).collect()
}

#[test]
fn every_file_comes_back_byte_for_byte() {
    let files: [(&str, &[u8]); 6] = [
        ("Dockerfile", b"FROM x\r\n"),
        ("run.sh*", b"#!/bin/sh"),
        ("empty", b""),
        ("latin1.txt", b"caf\xe9"),
        ("über.png", b"\x89PNG\0"),
        ("nul.js", b"a\0"),
    ];
    let (tree, _, blobs) = import(&archive(&files)).unwrap();
    let binaries: Vec<_> = tree
        .iter()
        .filter(|(_, file)| file.kind == FileKind::Artifact)
        .map(|(path, _)| path.as_str())
        .collect();
    assert_eq!(binaries, ["latin1.txt", "nul.js", "über.png"]);
    assert_eq!(tree.iter().filter(|(_, file)| file.executable).count(), 1);

    let (mut writer, mut bytes) = (ArchiveWriter::new(Timestamp(1_800_000_000_000)), Vec::new());
    for (path, file) in tree.iter() {
        writer.start(path.as_str(), file).unwrap();
        writer.write(blobs.get(&file.checksum).unwrap()).unwrap();
        bytes.extend(writer.take());
    }
    bytes.extend(writer.finish().unwrap());
    assert_eq!(import(&bytes).unwrap(), (tree, Vec::new(), blobs));
}

#[test]
fn a_wrapper_folder_is_removed_and_a_source_folder_is_not() {
    assert_eq!(
        paths(&["shop/package.json", "shop/.DS_Store", "__MACOSX/shop/._package.json"]),
        ["package.json"]
    );
    assert_eq!(paths(&["app/package.json", "app/src/a.ts"]), ["package.json", "src/a.ts"]);
    assert_eq!(paths(&["src\\ui\\", "src\\ui\\Nav.tsx"]), ["src/ui/Nav.tsx"]);
    assert_eq!(paths(&["one/a.ts", "two/b.ts"]), ["one/a.ts", "two/b.ts"]);
}

#[test]
fn what_has_no_place_in_a_project_is_skipped_and_reported() {
    let names = [
        "a.ts",
        ".env.example",
        ".env",
        ".env.local",
        ".git/HEAD",
        "node_modules/a/1.js",
        "node_modules/b@",
        "link@",
    ];
    let (tree, skipped, _) = import(&archive(&names.map(|name| (name, &b"x"[..])))).unwrap();
    let skipped: Vec<_> = skipped.iter().map(|skipped| (skipped.path.as_str(), skipped.reason)).collect();
    assert_eq!(tree.len(), 2);
    assert_eq!(
        skipped,
        [
            (".env", SkipReason::Environment),
            (".env.local", SkipReason::Environment),
            (".git", SkipReason::VersionControl),
            ("link", SkipReason::Link),
            ("node_modules", SkipReason::Dependencies),
        ]
    );
}

#[test]
fn an_archive_that_cannot_be_a_project_is_refused_by_name() {
    let refusal = |entries: &[(&str, &[u8])]| import(&archive(entries)).unwrap_err().to_string();
    assert!(refusal(&[("../a.ts", b"")]).contains("leads out of the project"));
    assert!(refusal(&[("a.ts", b""), ("./a.ts", b"")]).contains("a.ts appears twice"));
    assert!(refusal(&[("a", b""), ("a/b", b"")]).contains("both a file and a folder"));
    assert!(refusal(&[(".DS_Store", b"")]).contains("cannot be empty"));
    assert!(import(b"not an archive").unwrap_err().to_string().contains("cannot be read"));
}

#[test]
fn a_damaged_archive_is_refused_or_gives_the_right_bytes() {
    let whole = archive(&[("a.txt", &b"some text ".repeat(20)), ("b.txt", b"more")]);
    let (.., expected) = import(&whole).unwrap();
    for at in 0..whole.len() {
        let damaged: Vec<u8> =
            whole.iter().enumerate().map(|(index, byte)| if index == at { !byte } else { *byte }).collect();
        if let Ok((.., blobs)) = import(&damaged) {
            assert!(blobs.keys().all(|checksum| expected.contains_key(checksum)), "byte {at}");
        }
    }
}

#[test]
fn an_archives_name_is_plain() {
    assert_eq!(
        ["My App: v2!", "\"\r\n", "日本"].map(archive_name),
        ["my-app-v2.zip", "viby-project.zip", "viby-project.zip"]
    );
}
