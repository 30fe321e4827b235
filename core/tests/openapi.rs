//! The committed documents that are generated from Rust, and from which the package's TypeScript is.

use serde_json::{Value, json};

#[track_caller]
fn check(name: &str, committed: &str, current: Value) {
    assert!(
        serde_json::from_str(committed).ok() == Some(current),
        "docs/{name}.json is out of date. Run: cargo run -p viby-core --example {name} > docs/{name}.json"
    );
}

#[test]
fn the_openapi_document_is_current() {
    check("openapi", include_str!("../../docs/openapi.json"), viby_core::protocol::openapi("/api/viby"));
}

#[test]
fn the_tool_definitions_are_current() {
    check("tools", include_str!("../../docs/tools.json"), json!(*viby_core::tools::Tool::specs()));
}
