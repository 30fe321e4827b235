//! Replacing quoted text.

use viby_core::source::{Occurrences, ReplaceError, replace};

#[track_caller]
fn check(file: &str, old: &str, new: &str, expected: &str) {
    assert_eq!(replace(file, old, new, Occurrences::ExactlyOne).as_deref(), Ok(expected));
}

#[test]
fn lf_text_matches_a_crlf_file_and_every_ending_stays() {
    for mark in ["", "\u{feff}"] {
        let file = format!("{mark}one\r\ntwo\r\nthree\r\nfour\r\n");
        check(&file, "two\nthree", "2\n2.5\n3", &format!("{mark}one\r\n2\r\n2.5\r\n3\r\nfour\r\n"));
        check(&file, "one\ntwo\n", "1\n", &format!("{mark}1\r\nthree\r\nfour\r\n"));
        check(&file, "\nfour", "", &format!("{mark}one\r\ntwo\r\nthree\r\n"));
        assert_eq!(
            replace(&file, "e\n", "E\n\n", Occurrences::All),
            Ok(format!("{mark}onE\r\n\r\ntwo\r\nthreE\r\n\r\nfour\r\n"))
        );
    }
}

#[test]
fn mixed_endings_are_left_as_they_are() {
    check("a\r\nb\nc\r\nd", "b", "b1\nb2", "a\r\nb1\nb2\nc\r\nd");
    check("a\r\nb\nc\r\nd", "d", "d1\nd2", "a\r\nb\nc\r\nd1\r\nd2");
    check("a\nb\n", "a\r\nb", "c\r\nd", "c\nd\n");
}

#[test]
fn a_loose_match_takes_the_files_indentation() {
    let file = "function f() {\n\tone();\n\ttwo();\n\tthree();\n}\n";
    check(file, "    two();\n", "    deux();\n", "function f() {\n\tone();\n\tdeux();\n\tthree();\n}\n");
    check(
        file,
        "  two();",
        "  if (x) {\n    two();\n  }",
        "function f() {\n\tone();\n\tif (x) {\n\t\ttwo();\n\t}\n\tthree();\n}\n",
    );
    check(
        file,
        "    three();\n",
        "    three();\n}\nfunction g() {\n",
        "function f() {\n\tone();\n\ttwo();\n\tthree();\n}\nfunction g() {\n}\n",
    );
    check(
        "a {\n  b {\n    c;\n  }\n}",
        "\tb {\n\t\tc;",
        "\tb {\n\t\tc;\n\t\td {\n\t\t\te;",
        "a {\n  b {\n    c;\n    d {\n      e;\n  }\n}",
    );
}

#[test]
fn a_quote_with_too_little_indentation_does_not_misplace_the_lines_after_it() {
    let file = "def f():\n    if x:\n        run()\n";
    check(
        file,
        "    run()\n",
        "    run()\n    stop()\n",
        "def f():\n    if x:\n        run()\n        stop()\n",
    );
    check(
        file,
        "if x:\n    run()",
        "if y:\n    run()\nelse:\n    stop()",
        "def f():\n    if y:\n        run()\n    else:\n        stop()\n",
    );
}

#[test]
fn trailing_space_and_a_missing_last_newline_do_not_matter() {
    check("a  \r\nb\r\nc", "a\nb\n", "x\ny\n", "x\r\ny\r\nc");
    check("a\n\tb", "  b\n", "  c\n", "a\n\tc");
}

#[test]
fn more_than_one_match_is_refused_with_their_lines() {
    let once = |file, old| replace(file, old, "x", Occurrences::ExactlyOne);
    assert_eq!(
        once("\tgo();\nwait();\n\t\tgo();\n", "  go();\n"),
        Err(ReplaceError::Ambiguous { first: 1, second: 3 })
    );
    assert_eq!(once("a\nb\na\n", "a"), Err(ReplaceError::Ambiguous { first: 1, second: 3 }));
    assert_eq!(once("}\n}\n}\n", "}\n}\n"), Err(ReplaceError::Ambiguous { first: 1, second: 2 }));
    assert_eq!(once("a\n\nb", "  \n  "), Err(ReplaceError::NotFound));
    assert_eq!(once("a", ""), Err(ReplaceError::Empty));
}

#[test]
fn whatever_is_quoted_only_the_quote_changes() {
    let mut random = fastrand::Rng::with_seed(2);
    let text = |random: &mut fastrand::Rng, most| -> String {
        (0..random.usize(..most))
            .filter_map(|_| random.choice(["a", "b", "é", " ", "  ", "\t", "\n", "\r\n", "\r"]))
            .collect()
    };
    let mut replaced = 0;
    for _ in 0..20_000 {
        let [before, after] = [(); 2].map(|()| text(&mut random, 8) + "\n");
        let (lines, new) = (text(&mut random, 4) + "X" + &text(&mut random, 4), text(&mut random, 6));
        let file = format!("{before}<\n{lines}\n>{after}");
        let old = if random.bool() {
            lines.replace('\t', "  ")
        } else {
            format!("  {}", lines.replace("\r\n", "\n"))
        };
        if let Ok(result) = replace(&file, &old, &new, Occurrences::ExactlyOne) {
            assert!(
                result.starts_with(&format!("{before}<")) && result.ends_with(&format!(">{after}")),
                "{file:?} {old:?} {new:?}"
            );
            assert!(!result.contains('X'));
            replaced += 1;
        }
    }
    assert!(replaced > 15_000);
}
