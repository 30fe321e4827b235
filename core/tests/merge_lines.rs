//! Merging one text by line.
#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;

use fastrand::Rng;
use viby_core::source::{Side, TextMerge, has_markers};

/// Each character stands for a line.
fn lines(characters: &str) -> String {
    characters.chars().map(|character| format!("{character}\n")).collect()
}

#[track_caller]
fn check(base: &str, ours: &str, theirs: &str, expected: &str) {
    let [base, ours, theirs] = [base, ours, theirs].map(lines);
    let marked = TextMerge::of(&base, &ours, &theirs).marked();
    let short: String = marked.lines().filter_map(|line| line.chars().next()).collect();
    assert_eq!(short, expected);
}

#[test]
fn changes_that_are_apart_merge() {
    check("abcde", "Abcde", "abcdE", "AbcdE");
    check("abcde", "xabde", "abcdey", "xabdey");
    check("abc", "aXc", "aXc", "aXc");
    check("abc", "", "abc", "");
    check("", "", "x", "x");
}

#[test]
fn changes_that_overlap_or_touch_clash_and_keep_both_readings() {
    check("abc", "aXc", "aYc", "a<X=Y>c");
    check("abcd", "aXcd", "abYd", "a<Xc=bY>d");
    check("ab", "aXb", "aYb", "a<X=Y>b");
    check("abc", "ac", "aYc", "a<=Y>c");
    check("", "pXq", "pYq", "p<X=Y>q");
    check("abcdefg", "aXcYefG", "aZefg", "a<XcY=Z>efG");
}

#[test]
fn markers_take_the_files_line_ending_and_a_line_of_their_own() {
    let merge = TextMerge::of("a\r\nb", "a\r\nours", "a\r\ntheirs");
    assert_eq!(merge.marked(), "a\r\n<<<<<<< ours\r\nours\r\n=======\r\ntheirs\r\n>>>>>>> theirs\r\n");
    assert!(has_markers(&merge.marked()) && !has_markers("Title\n=======\n"));
    assert_eq!([Side::Ours, Side::Theirs].map(|side| merge.favouring(side)), ["a\r\nours", "a\r\ntheirs"]);
}

/// Real code repeats its blank lines and brackets, which is what makes a diff ambiguous.
fn edited(random: &mut Rng, base: &str, author: &str) -> String {
    let mut lines: Vec<String> = base.split_inclusive('\n').map(String::from).collect();
    for number in 0..random.usize(..if base.is_empty() { 40 } else { 4 }) {
        let at = random.usize(..=lines.len());
        let removed = at..lines.len().min(at + if base.is_empty() { 0 } else { random.usize(..3) });
        let line = |index| {
            random.choice(["\n".into(), "}\n".into(), format!("{author} {number}.{index}\n")]).unwrap()
        };
        let added: Vec<String> = (0..number % 3).map(line).collect();
        lines.splice(removed, added);
    }
    lines.concat()
}

#[test]
fn no_line_that_only_one_side_wrote_is_ever_dropped() {
    let mut random = Rng::with_seed(3);
    let mut clean = 0;
    for _ in 0..5_000 {
        let base = edited(&mut random, "", "base");
        let (ours, theirs) = (edited(&mut random, &base, "ours"), edited(&mut random, &base, "theirs"));
        let merge = TextMerge::of(&base, &ours, &theirs);
        let marked = merge.marked();
        let kept: BTreeSet<&str> = marked.lines().collect();
        for line in ours
            .lines()
            .filter(|line| line.starts_with("ours"))
            .chain(theirs.lines().filter(|line| line.starts_with("theirs")))
        {
            assert!(kept.contains(line), "{line} was dropped from\n{marked}");
        }
        for line in base.lines().filter(|line| {
            ours.lines().any(|ours| ours == *line) && theirs.lines().any(|theirs| theirs == *line)
        }) {
            assert!(kept.contains(line) || !line.starts_with("base"), "{line} was dropped from\n{marked}");
        }
        assert_eq!(TextMerge::of(&base, &ours, &base).marked(), ours);
        assert_eq!(TextMerge::of(&base, &theirs, &ours).is_clean(), merge.is_clean());
        clean += usize::from(merge.is_clean());
    }
    assert!((2_000..4_900).contains(&clean), "{clean} of the merges were clean");
}
