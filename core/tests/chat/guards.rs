//! Writes that would ruin a file.

use crate::script::{edit, write};
use crate::world::World;

fn component() -> String {
    (1..=40).map(|line| format!("  const value{line} = compute({line});\n")).collect()
}

/// What the model is told when it replaces the component with `content`, and what the file then holds.
fn overwrite(content: &str) -> (String, String) {
    let mut world = World::with_files(&[("App.tsx", &component())]);
    let output = world.run(vec![vec![write("App.tsx", content)]]).remove(0);
    (output, world.files().remove("App.tsx").unwrap())
}

#[test]
fn a_comment_that_stands_for_code_is_refused() {
    for comment in [
        "// ... rest of the component remains unchanged",
        "// remainder unchanged",
        "{/* ... existing code ... */}",
        "{/* Rest of the JSX stays the same */}",
        "<!-- The rest of the page is unchanged -->",
        "<!-- existing content -->",
        "/* … previous styles … */",
        "# keep existing imports",
        "// Other handlers remain the same",
        "// ...",
        "// (unchanged)",
    ] {
        let (output, file) = overwrite(&format!(
            "function App() {{\n  const a = 1;\n  {comment}\n  return a;\n}}\nexport default App;\n"
        ));
        assert!(output.contains("workspace_edit_file"), "{comment}: {output}");
        assert_eq!(file, component());
    }
}

#[test]
fn honest_comments_and_honest_rewrites_are_accepted() {
    for content in [
        component() + "// Go back to the previous page\n",
        component().replace("compute", "derive") + "// The rest of the page is unchanged when this runs\n",
        "// Go back to the previous page\nexport const back = () => history.back();\n".into(),
        "// A much simpler component\nexport const App = ({ title, ...rest }) => title;\n".into(),
    ] {
        assert_eq!(overwrite(&content), ("Updated App.tsx.".into(), content));
    }
}

#[test]
fn an_edit_cannot_elide_either() {
    let mut world = World::with_files(&[("App.tsx", &component())]);
    let outputs =
        world.run(vec![vec![edit("App.tsx", &component(), "  const a = 1;\n  // ... existing code ...\n")]]);
    assert!(outputs[0].contains("stands in for existing code"));
    assert_eq!(world.files()["App.tsx"], component());
}

#[test]
fn a_fence_around_a_source_file_is_removed_and_one_in_prose_is_kept() {
    let readme = "```sh\nnpm install\n```\n\nThen:\n\n```sh\nnpm start\n```\n";
    let mut world = World::with_files(&[("a.txt", "a")]);
    world.run(vec![vec![
        write("package.json", "```json\n{ \"name\": \"app\" }\n```\n"),
        write("README.md", readme),
        write("SNIPPET.md", "```sh\nls\n```"),
    ]]);
    let files = world.files();
    assert_eq!(files["package.json"], "{ \"name\": \"app\" }\n");
    assert_eq!((files["README.md"].as_str(), files["SNIPPET.md"].as_str()), (readme, "```sh\nls\n```"));
}
